"""Reads the machine code that Mesa's compilers list."""

import dataclasses
import re


@dataclasses.dataclass
class Code:
    """Counts of instructions. Idle slots are left out, and a repeated one counts each time."""

    total: int
    loops: list[tuple[int, int]]  # of each loop: all its instructions, and those that multiply-add
    spills: int
    registers: int

    def loops_with(self, products):
        """The lengths of those with at least that many multiply-adds, the innermost first."""
        return sorted(length for length, count in self.loops if count >= products)


def loops_of(costs, products, jumps):
    """`jumps` are pairs of places. Those back to one place make one loop."""
    ends = {start: end for end, start in sorted(jumps) if start <= end}
    spans = [slice(start, end + 1) for start, end in ends.items()]
    return [(sum(costs[span]), sum(products[span])) for span in spans]


def valhall(text):
    listing, figures = re.findall(r"(?s)(.*?)KERNEL shader: ([^\n]*)", text)[-1]
    # An arithmetic shift is listed as blanks.
    lines = re.findall(r"(?m)^   (?! )(.*)$", listing.rpartition("\n} from")[2])
    total = int(re.match(r"\d+", figures)[0])
    assert len(lines) >= total, "the listing is not whole"
    branches = (re.match(r"BRANCH.*offset:(-\d+)", line) for line in lines)
    jumps = [(at, at + 1 + int(branch[1])) for at, branch in enumerate(branches) if branch]
    costs = [not line.startswith("NOP") for line in lines]
    products = [line.startswith(("IDPADD", "FMA.f32", "FMA.v2f16")) for line in lines]
    spills = sum(map(int, re.search(r"(\d+):(\d+) spills", figures).groups()))
    registers = int(re.search(r"(\d+) registers", figures)[1])
    return Code(sum(costs), loops_of(costs, products, jumps), spills, registers)


def ir3(text):
    listing = text.replace("MESA: info: ", "").rpartition("Native code")[2]
    lines, labels = [], {}
    for line in listing.partition("; CL: outputs")[0].splitlines()[1:]:
        if re.fullmatch(r"l\d+:", line):
            labels[line[:-1]] = len(lines)
        elif line and line[0] not in ";@":
            lines.append(line)
    names = [re.sub(r"^\s*(\(\w+\)\s*)*", "", line).split(" ")[0] for line in lines]
    repeats = [1 + int((re.search(r"\(rpt(\d)\)", line) or "00")[1]) for line in lines]
    costs = [repeat * (name != "nop") for name, repeat in zip(names, repeats, strict=True)]
    products = [
        cost * name.startswith(("dp4acc", "dp2acc", "mad.f", "mul.f"))
        for name, cost in zip(names, costs, strict=True)
    ]
    branches = (re.search(r"\b(?:jump|br\w*) .*#(l\d+)", line) for line in lines)
    jumps = [(at, labels[branch[1]]) for at, branch in enumerate(branches) if branch]
    spills = sum(name.startswith(("stp", "ldp")) for name in names)
    registers = 4 * int(re.search(r"(\d+) full", listing)[1])
    return Code(sum(costs), loops_of(costs, products, jumps), spills, registers)
