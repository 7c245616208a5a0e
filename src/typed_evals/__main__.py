import sys

from typed_evals.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
