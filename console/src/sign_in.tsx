import { useEffect } from "preact/hooks";
import { signIn, status } from "./api";
import { useAction } from "./hooks";
import { Fault, Title } from "./parts";

export function SignIn({ code }: { code?: string }) {
  const { error, run } = useAction();
  useEffect(() => {
    if (code) run(() => signIn(code).finally(() => location.replace("#/")));
  }, [code]);
  function submit(event: SubmitEvent) {
    event.preventDefault();
    run(() => signIn(String(new FormData(event.target as HTMLFormElement).get("key")).trim()));
  }
  return (
    <form class="narrow" onSubmit={submit}>
      <Title>Sign in</Title>
      <p>cogfit fits cognitive models to choices and response times.</p>
      <div class="field">
        <label for="key">API key</label>
        <input
          id="key"
          name="key"
          type="password"
          autocomplete="current-password"
          aria-describedby="key-fault"
          required
        />
        <Fault id="key-fault" error={error ?? (status.ending ? { message: status.ending } : null)} />
        <small>Whoever runs this service can give you one. If that is you, cogfit serve has said where yours is.</small>
      </div>
      <button class="primary" type="submit">
        Sign in
      </button>
    </form>
  );
}
