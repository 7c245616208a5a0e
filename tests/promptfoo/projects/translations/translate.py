GLOSSARY = {("French", "hello"): "Bonjour", ("Japanese", "hello"): "こんにちは"}


def call_api(prompt, options, context):
    known = GLOSSARY.get((context["vars"]["language"], context["vars"]["phrase"]))
    return {"output": known or options["config"]["fallback"], "cost": 0.001}
