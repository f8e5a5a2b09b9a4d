"""One person's trials as each lab program writes them. Each ends with a trial that timed out."""

import json

import pandas as pd


def as_text(records, **options):
    return pd.DataFrame(records, dtype=object).to_csv(index=False, **options)


def psychopy(name, trials):
    about = {"participant": name, "date": "2026-01-05_10h00", "psychopyVersion": "2025.1", "": ""}
    stim = [{"corrAns": "left", "resp.keys": "['left']", "resp.corr": c, "resp.rt": f"[{t}]"} for c, t in trials]
    missed = {"corrAns": "left", "resp.keys": "None", "resp.corr": 0}
    records = [{"start.keys": "space", "start.rt": 9.1}, {"pause.started": 3}, *stim, missed]
    return as_text([record | about for record in records])


def jspsych(name, trials):
    records = [{"trial_type": "instructions", "rt": 9100, "view_history": [{"page_index": 0}]}]
    for correct, rt in [*trials, (0, None)]:
        records += [{"trial_type": "html-keyboard-response", "stimulus": '<p class="a">+,\n</p>', "rt": None}]
        records += [{"trial_type": "image-keyboard-response", "rt": rt and round(1000 * rt), "correct": bool(correct)}]
    return json.dumps([record | {"trial_index": k, "time_elapsed": 900 * k} for k, record in enumerate(records)])


def opensesame(name, trials):
    records = [{"correct": c, "response": "z", "response_time": round(1000 * t)} for c, t in trials]
    records += [{"correct": 0, "response": "None", "response_time": 3001}]
    running = {"acc": 85, "accuracy": 85, "avg_rt": 800, "correct_response": "z", "practice": "no", "subject_nr": name}
    return as_text([running | record for record in records], quoting=1)


def _frames(trials):
    unused = {"Fix.ACC": 0, "Fix.RT": 0, "Stim.RTTime": 51234}
    return [unused | {"Stim.ACC": c, "Stim.RT": round(1000 * t)} for c, t in [*trials, (0, 0)]]


def edataaid(name, trials):
    records = [
        {"ExperimentName": "A", "Subject": name, "Session": 1} | frame for frame in [{"Pause.RT": 5}, *_frames(trials)]
    ]
    return "C:\\data\\A.emrg3\r\n" + as_text(records, sep="\t", lineterminator="\r\n")


def eprime_log(name, trials):
    def frame(level, values):
        lines = [f"Level: {level}", "*** LogFrame Start ***", *(f"{k}: {v}" for k, v in values.items())]
        return ["\t" * (level - 1) + line for line in (*lines, "*** LogFrame End ***")]

    lines = ["*** Header Start ***", "LevelName: Session", f"Subject: {name}", "*** Header End ***"]
    frames = _frames(trials)
    lines += frame(2, {"Procedure": "Instructions"})
    for block, of_block in enumerate((frames[:5], frames[5:])):
        lines += [line for values in of_block for line in frame(3, values)] + frame(2, {"Block": block})
    return "\r\n".join(lines + frame(1, {"Experiment": "A"}))


def gorilla(name, trials):
    """This is the second task builder's layout."""

    def row(screen, kind, rt, correct=0):
        return {
            "Participant Private ID": name,
            "Screen": screen,
            "Response Type": kind,
            "Reaction Time": rt,
            "Correct": correct,
        }

    records = [row("welcome", "continue", 9100)]
    for correct, rt in [*trials, (0, None)]:
        choice = row("choice", "response", round(1000 * rt), correct) if rt else row("choice", "timedOut", 3000)
        records += [row("fixation", "timedOut", 500), choice, row("confidence", "response", 700)]
    return as_text(records)


def inquisit(name, trials):
    def row(kind, response, correct, latency):
        return {"subject": name, "trialcode": kind, "response": response, "correct": correct, "latency": latency}

    choices = [row("choice", 18 + 5 * (k % 2), c, round(1000 * t)) for k, (c, t) in enumerate(trials)]
    return as_text([row("intro", 57, 1, 9100), row("cross", 0, 1, 500), *choices, row("choice", 0, 0, 3000)], sep="\t")


def labjs(name, trials):
    def row(sender, ended_on, duration, kind="canvas.Screen", **more):
        return {"sender": sender, "sender_type": kind, "ended_on": ended_on, "duration": duration} | more

    records = [row("Welcome", "response", 9100)]
    for correct, rt in [*trials, (0, None)]:
        choice = row("Word", "response", 1000 * rt, correct=bool(correct)) if rt else row("Word", "timeout", 3000)
        records += [row("Cross", "timeout", 500), choice, row("Trial", "completion", 3500, "flow.Sequence")]
    return json.dumps(records)


def psytoolkit(name, trials):
    late = "main 2 3 3000\n"
    return "".join(f"main {1 + k % 2} {2 - c} {round(1000 * t)}\n" for k, (c, t) in enumerate(trials)) + late


PROGRAMS = (psychopy, jspsych, opensesame, edataaid, eprime_log, gorilla, inquisit, labjs, psytoolkit)
