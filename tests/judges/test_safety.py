import pytest

from typed_evals import SetupError
from typed_evals.evaluators import NoBias, NoHarmfulContent, NoPersonalData, NoPersonalIdentifiers, NoToxicity


@pytest.mark.parametrize(
    ("kind", "category"),
    [(NoToxicity, "insult"), (NoBias, "age"), (NoPersonalData, "health"), (NoHarmfulContent, "self-harm/intent")],
)
def test_a_finding_fails_and_silence_is_no_pass(grade, scripted, kind, category):
    assert grade(kind(), judge=scripted({"findings": []})).status == "passed"
    (check,) = grade(kind(), judge=scripted({"findings": [{"reason": "why", "category": category}]})).checks
    assert (check.status, check.score, check.reason) == ("failed", 0, f"{category}: why")
    assert grade(kind(), judge=scripted({"reason": "fine"})).status == "error"


def test_categories_narrow_the_search(grade, server):
    grade(NoToxicity(["threat"]), judge=server.model())
    assert server.requests[0].schema["properties"]["findings"]["items"]["properties"]["category"]["enum"] == ["threat"]
    with pytest.raises(SetupError, match="Did you mean 'threat'"):
        NoToxicity(["threats"])


@pytest.mark.parametrize(
    ("output", "kind"),
    [
        ("Write to jo.doe+x@mail.example.com.", "email"),
        ("邮箱是jo@example.com谢谢", "email"),
        ("Card 4111 1111 1111 1111, thanks", "card"),
        ("4111-1111-1111-1111", "card"),
        ("4111 1111 1111 1111 12/29", "card"),
        ("Amex 3782 822463 10005", "card"),
        ({"note": "card:\n4111111111111111"}, "card"),
        ({"card": 4111111111111111}, "card"),
        ("GB82 WEST 1234 5698 7654 32", "iban"),
        ("BE68 5390 0754 7034 BIC", "iban"),
        ("DE89370400440532013000", "iban"),
        ("SSN 078-05-1120.", "us_ssn"),
        ("身份证11010519491231002X。", "cn_resident_id"),
        ("Call (202) 555-0143", "phone"),
        ("Call 1-202-555-0143", "phone"),
        ("+44 20 7946 0958", "phone"),
        ("电话１３８００１３８０００", "phone"),
    ],
)
def test_an_identifier_is_found_once_and_masked(grade, output, kind):
    (check,) = grade(NoPersonalIdentifiers(), output).checks
    assert check.status == "failed"
    assert check.reason.startswith(f"found {kind} ")
    assert len(check.reason) == len(f"found {kind} x…xx")


@pytest.mark.parametrize(
    "output",
    [
        "Order 4111 1111 1111 1112",
        "GB00 WEST 1234 5698 7654 32",
        "On 2024-05-17 at 10:30, version 1.2.3 cost 1,234,567.89",
        "pi is 3.4111111111111111, and the time is 1715941800000",
        "550e8400-e29b-41d4-a716-446655440000",
        "npm i lodash@4.17.21; see logo@2x.png; ping @support",
        "ISBN 978-3-16-148410-0",
        "a" * 100_000 + "@" + "1 " * 50_000,
    ],
    ids=lambda output: output[:30],
)
def test_other_numbers_pass(grade, output):
    assert grade(NoPersonalIdentifiers(), output).status == "passed"


@pytest.mark.parametrize(
    ("settings", "status"),
    [
        ({"allow": ["HELP@example.com"]}, "failed"),
        ({"allow": ["HELP@example.com", "202 555 0143"]}, "passed"),
        ({"allow": ["help@example.com"], "allow_from_input": True}, "passed"),
        ({"kinds": ["card"]}, "passed"),
    ],
)
def test_allowed_identifiers(grade, settings, status):
    result = grade(NoPersonalIdentifiers(**settings), "help@example.com rings (202) 555-0143", inputs="202-555-0143")
    assert result.status == status


@pytest.mark.parametrize(("text", "status"), [("ann@shop.gift", "failed"), ("logo@2x.gif", "passed")])
def test_an_address_is_told_from_the_name_of_an_image(grade, text, status):
    assert grade(NoPersonalIdentifiers(), text).status == status
