// Takes a file, several files or a folder, and stores them as one dataset.

import { zipSync } from "fflate";
import { useId } from "preact/hooks";
import { request, type Schemas, session } from "./api";
import { useAction } from "./hooks";
import { Fault, Waiting } from "./parts";

type Named = [path: string, file: File];

async function filesIn(entry: FileSystemEntry): Promise<Named[]> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
    return [[entry.fullPath.slice(1), file]];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const files: Named[] = [];
  for (;;) {
    // A reader gives a hundred entries at a time.
    const entries = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (!entries.length) return files;
    files.push(...(await Promise.all(entries.map(filesIn))).flat());
  }
}

async function asOneFile(files: Named[]): Promise<File> {
  if (!files[0]) throw new Error("That folder is empty.");
  const [path, first] = files[0];
  if (files.length === 1 && !path.includes("/")) return first;
  const contents = await Promise.all(files.map(async ([name, file]) => [name, await file.bytes()]));
  const archive = zipSync(Object.fromEntries(contents), { level: 0 });
  return new File([archive as Uint8Array<ArrayBuffer>], `${path.includes("/") ? path.split("/")[0] : "files"}.zip`);
}

export function Upload({ label, onStored }: { label: string; onStored: (dataset: Schemas["Dataset"]) => void }) {
  const { isBusy, error, run } = useAction();
  const [id, disabled] = [useId(), session()?.read_only];
  const store = (files: Promise<Named[]>) =>
    run(async () => {
      const body = new FormData();
      body.set("file", await asOneFile(await files));
      onStored(await request("v1/datasets", { method: "POST", body }));
    });
  function choose(event: Event) {
    const input = event.target as HTMLInputElement;
    const files = [...(input.files ?? [])].map((file): Named => [file.webkitRelativePath || file.name, file]);
    input.value = ""; // The same file may be chosen again, once it has been mended.
    if (files.length) store(Promise.resolve(files));
  }
  function drop(event: DragEvent) {
    event.preventDefault();
    const entries = [...(event.dataTransfer?.items ?? [])].flatMap((item) => item.webkitGetAsEntry() ?? []);
    if (!disabled && entries.length) store(Promise.all(entries.map(filesIn)).then((each) => each.flat()));
  }
  return (
    <fieldset class="drop" onDrop={drop} onDragOver={(event) => event.preventDefault()} disabled={disabled}>
      <legend>{label}</legend>
      <p>Drop a file or a folder here.</p>
      <input id={id} type="file" multiple onChange={choose} />
      <label for={id} class="button">
        Choose files
      </label>
      <input
        id={`${id}-folder`}
        type="file"
        ref={(input) => input?.setAttribute("webkitdirectory", "")}
        onChange={choose}
      />
      <label for={`${id}-folder`} class="button">
        Choose a folder
      </label>
      {isBusy && <Waiting>Reading…</Waiting>}
      <Fault error={error} />
    </fieldset>
  );
}
