import json
import re
import sys

asked = json.loads(sys.argv[1])
found = re.search(r"\d+(\.\d+)?", asked["text"])
print(json.dumps({"total": float(found[0]) if found else None, "hint": asked["hint"]}))
