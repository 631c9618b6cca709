import csv

from mcm.steps import ablate, report, significance

AWKWARD = '=1+1 <script>alert("x")</script> \\input{x} $^~%#& a|b_ [*] é日本'
NOTE = "@cut to <b>2</b> epochs & 100% \\bye"


def write_report(design, outputs):
    for name, step in (("ablate", ablate), ("significance", significance), ("report", report)):
        step.run(design, outputs, outputs.study_step(name))
    return outputs.study_step("report")


def read_csv(file):
    with file.open(newline="", encoding="utf-8") as handle:
        return list(csv.DictReader(handle))
