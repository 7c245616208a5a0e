"""Which commit, branch and job a run belongs to, under OpenTelemetry's names."""

import json
import os
from pathlib import Path
from typing import Any


def ci_attributes() -> dict[str, str]:
    """Empty outside GitHub Actions and GitLab CI."""
    on_github, on_gitlab = (os.environ.get(name) == "true" for name in ("GITHUB_ACTIONS", "GITLAB_CI"))
    found = _github() if on_github else _gitlab() if on_gitlab else {}
    return {key: str(value) for key, value in found.items() if value}


def _github() -> dict[str, Any]:
    get = os.environ.get
    repository = get("GITHUB_REPOSITORY") and f"{get('GITHUB_SERVER_URL')}/{get('GITHUB_REPOSITORY')}"
    found: dict[str, Any] = {
        "vcs.provider.name": "github",
        "vcs.repository.url.full": repository,
        "cicd.pipeline.run.url.full": repository and f"{repository}/actions/runs/{get('GITHUB_RUN_ID')}",
    }
    if not get("GITHUB_HEAD_REF"):
        return found | _head(get("GITHUB_SHA"), get("GITHUB_REF_NAME"), get("GITHUB_REF_TYPE"))
    # For a pull request GITHUB_SHA is a merge commit that no branch holds; only the event has the real head.
    try:
        request = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())["pull_request"]
        head, base, number = request["head"]["sha"], request["base"]["sha"], request["number"]
    except (OSError, ValueError, LookupError):
        head = base = number = None
    change = {"vcs.ref.base.name": get("GITHUB_BASE_REF"), "vcs.ref.base.revision": base, "vcs.change.id": number}
    return found | change | _head(head, get("GITHUB_HEAD_REF"), "branch")


def _gitlab() -> dict[str, Any]:
    get = os.environ.get
    tag, branch = get("CI_COMMIT_TAG"), get("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME") or get("CI_COMMIT_BRANCH")
    return {
        "vcs.provider.name": "gitlab",
        "vcs.repository.url.full": get("CI_PROJECT_URL"),
        "cicd.pipeline.run.url.full": get("CI_PIPELINE_URL"),
        "vcs.ref.base.name": get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"),
        "vcs.ref.base.revision": get("CI_MERGE_REQUEST_TARGET_BRANCH_SHA"),
        "vcs.change.id": get("CI_MERGE_REQUEST_IID"),
        **_head(
            get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") or get("CI_COMMIT_SHA"), tag or branch, "tag" if tag else "branch"
        ),
    }


def _head(revision: str | None, name: str | None, kind: str | None) -> dict[str, str | None]:
    return {"vcs.ref.head.revision": revision, "vcs.ref.head.name": name, "vcs.ref.head.type": name and kind}
