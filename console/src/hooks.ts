// State that comes from the address, the service or a user's action.

import { useEffect, useRef, useState } from "preact/hooks";

export function useEvent(target: EventTarget, type: string): void {
  const [, setCount] = useState(0);
  useEffect(() => {
    const listener = () => setCount((count) => count + 1);
    target.addEventListener(type, listener);
    listener(); // The event may have come since the first drawing.
    return () => target.removeEventListener(type, listener);
  }, [target, type]);
}

export function go(path: string): void {
  location.hash = `#/${path}`;
}

type Loaded<T> = { key?: string; value?: T; error?: Error };

/** Loads anew whenever `key` changes. `value` is always that of the present key, and `latest` may be older. */
export function useLoad<T>(key: string | null, load: (signal: AbortSignal) => Promise<T>, delay = 0) {
  const [loaded, setLoaded] = useState<Loaded<T>>({});
  const [reloads, setReloads] = useState(0);
  useEffect(() => {
    if (key === null) return;
    const controller = new AbortController();
    const { signal } = controller;
    const start = () =>
      load(signal).then(
        (value) => signal.aborted || setLoaded({ key, value }),
        (error) => signal.aborted || setLoaded(({ value }) => ({ key, value, error })),
      );
    const timer = setTimeout(start, delay);
    return () => {
      clearTimeout(timer);
      controller.abort();
    };
  }, [key, reloads]);
  const { value, error } = loaded.key === key ? loaded : ({} as Loaded<T>);
  return { value: error ? undefined : value, error, latest: loaded.value, reload: () => setReloads((n) => n + 1) };
}

/** Runs one action at a time, so that a double click does it once. */
export function useAction() {
  const isRunning = useRef(false);
  const [state, setState] = useState<{ isBusy?: boolean; error?: Error }>({});
  async function run(action: () => Promise<unknown>): Promise<void> {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ isBusy: true });
    setState(
      await action().then(
        () => ({}),
        (error) => ({ error }),
      ),
    );
    isRunning.current = false;
  }
  return { ...state, run };
}

/** State that outlasts a reload of the page. */
export function useDraft<T>(key: string, first: T): [T, (draft: T) => void] {
  const [draft, setDraft] = useState<T>(() => JSON.parse(sessionStorage.getItem(key) ?? "null") ?? first);
  const keep = (changed: T) => {
    sessionStorage.setItem(key, JSON.stringify(changed));
    setDraft(changed);
  };
  return [draft, keep];
}
