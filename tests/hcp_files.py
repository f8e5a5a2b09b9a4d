"""Simulated people, written as HCP's E-Prime exports are described."""

import io
import tarfile
import zipfile
from itertools import groupby

COLUMNS = [
    "Subject",
    "Procedure[Block]",
    "BlockType",
    "StimType",
    "Stimulus[Block]",
    "TargetType",
    "CueTarget.OnsetTime",
]
COLUMNS += ["Stim.OnsetTime", "Stim.RESP", "Stim.RT", *(f"Other{k}.Field" for k in range(90))]
PATH = "{id}/MNINonLinear/Results/tfMRI_WM_RL/WM_run{run}_TAB.txt"


def tab_file(events):
    rows, start = [["1", "TRSyncPROC"]] * 4 + [["1", "Cue2BackPROC"]], events[0]["onset"] - 31.5
    rows += [["1", "TrialsPROC", "2-Back", "Tools", "TO_1.png", "lure", "", "9000", "3", "812"]] * 40
    for event in events:
        onset, item = str(round(1000 * (event["onset"] - start))), f"{event['item']}.png"
        if event["kind"] == "cue":
            rows.append(["1", "Cue0BackPROC", "", "", item, "", onset])
        else:
            press = (
                {"target": "2", "nontarget": "3", None: ""}[event["response"]],
                str(round(1000 * (event["rt"] or 0))),
            )
            rows.append(["1", "TrialsPROC", "0-Back", event["category"], item, event["trial_type"], "", onset, *press])
    rows.append(["1", "Fix15secPROC"])
    return "".join("\t".join(row + [""] * (len(COLUMNS) - len(row))) + "\r\n" for row in [COLUMNS, *rows]).encode()


def tab_files(trials, path=PATH):
    runs = groupby(trials.to_pylist(), lambda event: (100_000 + int(event["participant"]), (event["block"] + 3) // 4))
    return {path.format(id=id, run=run): tab_file(list(events)) for (id, run), events in runs}


def zipped(files):
    with zipfile.ZipFile(sink := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return sink.getvalue()


def tarred(files, mode="w:gz"):
    with tarfile.open(fileobj=(sink := io.BytesIO()), mode=mode) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return sink.getvalue()
