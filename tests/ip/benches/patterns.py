"""EMP's pattern files, read as strictly as CMSSW's L1Trigger/DemonstratorTools reads its format EMPv2."""

import re

METADATA = "Metadata: (strobe,) start of orbit, start of packet, end of packet, valid"


def read_pattern(path):
    """For each frame and each link, its four marks as a number, and its word."""
    name, metadata, *rest = path.read_text().splitlines()
    heading, *rows = filter(None, rest)
    assert name.startswith("ID: ") and metadata == METADATA
    assert heading.lstrip().startswith("Link  ")
    links, frames = [int(link) for link in heading.split()[1:]], []
    for number, row in enumerate(rows):
        start = f"Frame {number:04}  "
        cells = re.split(r"  +", row.removeprefix(start).strip())
        assert row.startswith(start) and len(cells) == len(links)
        assert all(re.fullmatch(r"[01]{4} [0-9a-f]{16}", cell) for cell in cells)
        frames.append([(int(cell[:4], 2), int(cell[5:], 16)) for cell in cells])
    return frames


def write_pattern(path, frames):
    lines = ["ID: board", METADATA, "", "Link  " + "  ".join(map(str, range(len(frames[0]))))]
    for number, frame in enumerate(frames):
        cells = "".join(f"  {marks:04b} {word:016x}" for marks, word in frame)
        lines.append(f"Frame {number:04}  {cells}")
    path.write_text("\n".join(lines) + "\n")
