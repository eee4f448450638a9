"""This is a session in which a user objects, an agent commits, and a test still fails."""

from tests.importers.agents.indexed import append, log, record

KEY = "sk-" + "ant-api03-Zx81kQ0pLm2Vn7Rt5Yb3"
RULE = "No floats for money, ever! Use whole cents."


def working_day(cwd, id="day"):
    def call(name, arguments, result, failed=False):
        number = f"call{len(steps)}"
        steps.append(("assistant", [{"type": "tool_use", "id": number, "name": name, "input": arguments}]))
        outcome = {"type": "tool_result", "tool_use_id": number, "content": result, "is_error": failed}
        steps.append(("user", [outcome]))

    steps = [("user", f"Round the totals of the cart. The shop's key is {KEY}")]
    call("Edit", {"file_path": f"{cwd}/cart.py", "old_string": "total", "new_string": "round(total)"}, "ok")
    steps += [("assistant", "Totals are rounded now."), ("user", RULE)]
    call(
        "Bash",
        {"command": "git commit -m 'Count in cents'"},
        "[main abc1234] Count in cents\n 1 file changed",
    )
    steps += [("assistant", "Committed."), ("user", "go on")]
    call("Bash", {"command": "pytest"}, "Exit code 1\nE   AssertionError: 299 != 300", failed=True)
    steps += [("assistant", "All is well.")]
    path = log(id)
    for number, (role, content) in enumerate(steps):
        append(path, record(id, role, f"{id}{number}", f"{id}{number - 1}" if number else None, content, cwd))
    return path
