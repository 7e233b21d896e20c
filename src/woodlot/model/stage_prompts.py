"""What an agent is asked to do in each stage. `[stages.NAME] prompt` replaces these."""

from woodlot.model.pipeline import Stage

ARTIFACT_FOLDERS = {Stage.BRAINSTORM: "docs/brainstorms/", Stage.PLAN: "docs/plans/"}

PROMPTS = {
    Stage.SLFG: (
        "Take this from start to finish on your own. Read the code around it first and follow its conventions. "
        "Cover new behaviour with tests, and read your whole change once (`woodlot diff`) before you submit it."
    ),
    Stage.BRAINSTORM: (
        "Understand the problem before choosing a solution. Read the code that it touches, and look for anything "
        "that already does part of the job. Write docs/brainstorms/{slug}.md: what is really being asked, the "
        "constraints you found, two or three approaches with their costs, and the one you recommend. List open "
        "questions and your assumptions. Change no code."
    ),
    Stage.PLAN: (
        "Turn your recommendation into docs/plans/{slug}.md, for a reader who has two minutes: the goal, the files "
        "you will change and how, the tests that will show it works, the risks, and what you are leaving out. Put "
        "any decision that you want from the reader at the top. Change no code."
    ),
    Stage.WORK: (
        "Carry out the plan, in small steps, running the tests as you go. Follow the conventions of the code around "
        "you, and cover new behaviour with tests that fail without it. If the plan proves wrong, correct the plan "
        "as well as the code."
    ),
    Stage.REVIEW: (
        "Read your whole change (`woodlot diff`) as a reviewer who has not seen it before. Check it against the "
        "task and the plan. Look for unhandled errors and edge cases, broken callers, security holes, tests that "
        "cannot fail and documentation that is now untrue. Fix what you find."
    ),
    Stage.SIMPLIFY: (
        "Make the change as small and plain as it can be, without altering what it does. Remove dead code, "
        "leftovers from debugging, needless abstraction and comments that repeat the code. Use the project's own "
        "helpers where you rewrote them. Run the tests again."
    ),
}
