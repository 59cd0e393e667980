"""A generated folder, as a cocotb bench needs it."""

import re
from pathlib import Path


class Folder:
    """Its register map, and its bench's one set of tables with the events that go with it."""

    def __init__(self, path):
        path = Path(path)
        header = (path / "include/ip.h").read_text()
        macros = re.findall(r"#define IP_(\w+) (\w+?)u?$", header, re.MULTILINE)
        self.macros = {name: int(value, 0) for name, value in macros}
        self._sheet = (path / "README.md").read_text()
        lines = (path / "tb/control.hex").read_text().splitlines()
        *self.writes, swap = [[int(word, 16) for word in line.split()] for line in lines]
        assert swap == [self.macros["SWAP"], 1] and swap not in self.writes
        self.events = read_events(path / "tb/input.hex")
        self.expected = read_events(path / "tb/expected.hex")

    def output_offset(self, field):
        outputs = self._sheet.split("## Output beat")[1]
        return int(re.search(rf":(\d+) \| `{field}`", outputs)[1])


def read_events(path):
    """Each event as a list of beats."""
    events = [[]]
    for line in path.read_text().split():
        events[-1].append(int(line[1:], 16))
        if int(line[0]) & 1:
            events.append([])
    return events[:-1]
