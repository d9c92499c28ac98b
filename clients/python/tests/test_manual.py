"""The examples of docs/python.md print what it says."""

import doctest
import re
from pathlib import Path

from support import PORT, ServerTest

MANUAL = Path(__file__).parents[3] / "docs/python.md"


class Manual(ServerTest):
    def test_the_examples(self):
        blocks = re.findall(r"^```pycon\n(.*?)^```", MANUAL.read_text(), re.MULTILINE | re.DOTALL)
        session = "\n".join(blocks).replace("6379", str(PORT))
        examples = doctest.DocTestParser().get_doctest(session, {}, MANUAL.name, None, 0)
        report = []
        outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples, out=report.append)
        self.assertEqual(outcome.failed, 0, "".join(report))
        self.assertEqual(outcome.attempted, MANUAL.read_text().count("\n>>> "))
