"""Runs the access-roles dataset against any endpoint, with the same model as the judge.

python any_endpoint.py openai:chat:gpt-4.1
python any_endpoint.py anthropic:messages:my-model --base-url http://localhost:8080 --key-variable MY_KEY
"""

import argparse
import os

from access_roles import SYSTEM_PROMPT, Access, dataset

from typed_evals import Budget, Dataset, EvaluationReport, Model, strict_json
from typed_evals.evaluators import LLMJudge


def evaluate(model: Model) -> EvaluationReport:
    judge = LLMJudge(rubric="The answer claims nothing that the context does not say.", include_input=True)
    judged = Dataset[str, Access](name=dataset.name, cases=dataset.cases, evaluators=[*dataset.evaluators, judge])
    task = model.task("{{context}}", system=SYSTEM_PROMPT, schema=Access)
    return judged.evaluate_sync(task, parse=strict_json(Access), judge=model, budget=Budget(calls=20))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="an id, such as openai:chat:gpt-4.1 or ollama:chat:llama3.2")
    parser.add_argument("--base-url", help="by default, the vendor's address")
    parser.add_argument("--key-variable", help="the environment variable that holds the key for that address")
    arguments = parser.parse_args()
    key = os.environ[arguments.key_variable] if arguments.key_variable else None
    report = evaluate(Model(arguments.model, base_url=arguments.base_url, api_key=key, max_tokens=2000))
    report.print()
    raise SystemExit(report.exit_code)
