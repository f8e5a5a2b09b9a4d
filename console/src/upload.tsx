// Takes a file, several files or a folder, and stores them as one dataset.

import { Zip, ZipPassThrough } from "fflate";
import { useId, useState } from "preact/hooks";
import { Refusal, request, type Schemas, session } from "./api";
import { useAction } from "./hooks";
import { count, Fault, inWords, Waiting } from "./parts";

type Named = [path: string, file: File];

// A study's folder may hold gigabytes of brain images, recordings, video and audio, which cogfit never reads.
const NEVER_READ =
  /(\.nii\.gz|(?<!\.ptseries|\.pconn)\.nii|\.(mgz|dcm|edf|bdf|eeg|fdt|set|fif|cnt|meg4|nwb|snirf|mp4|mov|avi|mkv|webm|mpg|wav|mp3|flac|ogg|m4a))$|(^|\/)\./i;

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

/** Each file is read once for its checksum. The zip then refers to the file itself, so that none is held in memory. */
async function zipped(files: Named[], say: (stage: string) => void): Promise<BlobPart[]> {
  const [parts, sources] = [[] as BlobPart[], new WeakMap<Uint8Array, File>()];
  const { promise, resolve, reject } = Promise.withResolvers<BlobPart[]>();
  const zip = new Zip((error, chunk, isLast) => {
    if (error) return reject(error);
    parts.push(sources.get(chunk) ?? (chunk as Uint8Array<ArrayBuffer>));
    if (isLast) resolve(parts);
  });
  for (const [index, [path, file]] of files.entries()) {
    say(`Packing file ${count(index + 1)} of ${count(files.length)}…`);
    const [member, content] = [new ZipPassThrough(path), await file.bytes()];
    sources.set(content, file);
    zip.add(member);
    member.push(content, true);
  }
  zip.end();
  return promise;
}

/** The command line lists the results that it saves in a folder, so that they are never taken for data. */
async function savedResults(files: Named[]): Promise<Set<string>> {
  const results = new Set<string>();
  for (const [path, file] of files.filter(([, { name }]) => name === ".cogfit-files")) {
    for (const name of (await file.text()).split("\n")) results.add(path.slice(0, -file.name.length) + name);
  }
  return results;
}

async function asOneFile(chosen: Named[], say: (stage: string) => void): Promise<File> {
  if (!chosen[0]) throw new Error("That folder is empty.");
  const [path, first] = chosen[0];
  if (chosen.length === 1 && !path.includes("/")) return first;
  const results = await savedResults(chosen);
  const files = chosen.filter(([name]) => !NEVER_READ.test(name) && !results.has(name));
  return new File(await zipped(files, say), `${path.includes("/") ? path.split("/")[0] : "files"}.zip`);
}

export function Upload({ label, onStored }: { label: string; onStored: (dataset: Schemas["Dataset"]) => void }) {
  const { isBusy, error, run } = useAction();
  const [id, disabled] = [useId(), session()?.read_only];
  const [stage, setStage] = useState("");
  const [given, setGiven] = useState<{ files: Promise<Named[]>; read: Record<string, string | number> }>();
  const [typed, setTyped] = useState("");
  // The service names the read option that it could not work out, such as a workbook's sheet.
  const option = error instanceof Refusal ? error.problem.pointer?.match(/^\/read\/(\w+)$/)?.[1] : undefined;
  const store = (files: Promise<Named[]>, read = {}) =>
    run(async () => {
      setGiven({ files, read });
      setStage("Looking at the files…");
      const [body, file] = [new FormData(), await asOneFile(await files, setStage)];
      body.set("file", file);
      body.set("read", JSON.stringify(read));
      setStage(file.size < 1e7 ? "Reading…" : `Sending and reading ${count(Math.round(file.size / 1e6))} MB…`);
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
      {isBusy && <Waiting>{stage}</Waiting>}
      <Fault error={error} />
      {option && given && (
        <div class="row">
          <label>
            {inWords(option)} <input value={typed} onInput={(event) => setTyped(event.currentTarget.value)} />
          </label>
          <button
            type="button"
            onClick={() =>
              store(given.files, { ...given.read, [option]: option === "header_row" ? Number(typed) : typed })
            }
          >
            Read it so
          </button>
        </div>
      )}
    </fieldset>
  );
}
