"""An audit, for the terminal."""

from mcm.data.audit import AuditReport

EXAMPLES = 3


def describe_audit(report: AuditReport) -> str:
    lines = [
        f"{report.pairs} pairs: {report.distinct_images} distinct images, "
        f"{report.empty_masks} empty masks, {report.groups} independent groups."
    ]
    if report.known_as:
        lines.append(f"Recognised as {report.known_as}.")
    if report.polyp_share:
        sizes = ", ".join(f"{name} {share:.1%}" for name, share in report.polyp_share.items())
        lines.append(f"Polyp size, as a share of the frame: {sizes}.")
    if report.given_roles:
        roles = ", ".join(f"{count} {role}" for role, count in report.given_roles.items())
        lines.append(f"Given roles: {roles}.")
    for note in report.notes:
        more = ", ..." if len(note.files) > EXAMPLES else ""
        lines += [f"note: {note.message}", f"  {', '.join(note.files[:EXAMPLES])}{more}"]
    lines += [f"problem: {f'{one.file} {one.message}'.strip()}" for one in report.problems]
    # A file's name must not drive the terminal.
    return "".join(c if c.isprintable() or c == "\n" else "?" for c in "\n".join(lines))
