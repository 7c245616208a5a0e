def get_var(name, prompt, others):
    return {"output": f"{len(others['text'])} characters"}


def invoices(config):
    return [
        {
            "vars": {"text": f'Invoice "A"\nTotal: {total}'},
            "assert": [{"type": "javascript", "value": f"output.total === {total}", "metric": "meaning"}],
        }
        for total in config["totals"]
    ]


def score(named, context):
    total = 0.25 * named["format"] + 0.75 * named["meaning"]
    return {"pass": total >= 0.75, "score": total, "reason": "weighted"}
