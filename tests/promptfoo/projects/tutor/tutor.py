import json


def call_api(prompt, options, context):
    messages = json.loads(prompt)
    return {"output": f"Turn {len(messages) // 2 + 1}, after {messages[-1]['content']}"}
