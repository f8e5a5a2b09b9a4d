// The console's frame, and which page each address shows.

import { render } from "preact";
import { session, signOut, status } from "./api";
import "./console.css";
import { Explorer } from "./explorer";
import { Fit } from "./fit";
import { useEvent } from "./hooks";
import { JobPage } from "./job";
import { Datasets, Jobs } from "./lists";
import { SignIn } from "./sign_in";
import { Start } from "./start";
import { Step } from "./step";

const MENU = { "": "New analysis", jobs: "Jobs", datasets: "Datasets", explore: "Explore" };

function Page({ path: [section, id, from] }: { path: string[] }) {
  if (section === "fit" && id) return <Fit id={id} />;
  if (section === "new" && id) return <Step task={id} from={from} />;
  if (section === "jobs") return id ? <JobPage id={id} /> : <Jobs />;
  if (section === "datasets") return id ? <Jobs dataset={id} /> : <Datasets />;
  return section === "explore" ? <Explorer model={id} /> : <Start />;
}

function Console() {
  useEvent(window, "hashchange");
  useEvent(status, "change");
  const [, section = "", ...rest] = location.hash.split("/");
  // These go into the API's paths, so nothing but an id may pass.
  const path = [section, ...rest.map((part) => part.replace(/\W/g, ""))];
  const signedIn = section === "enter" ? null : session();
  return (
    <>
      <header>
        <strong>cogfit</strong>
        {signedIn && (
          <nav aria-label="Main">
            {Object.entries(MENU).map(([to, label]) => (
              <a key={to} href={`#/${to}`} aria-current={to === section && "page"}>
                {label}
              </a>
            ))}
            <a href="docs">API</a>
            <button type="button" onClick={() => signOut()}>
              Sign out
            </button>
          </nav>
        )}
      </header>
      <main>
        {status.isLost && (
          <p class="fault lost" role="alert">
            The service cannot be reached. Trying again; nothing is lost.
          </p>
        )}
        {signedIn?.read_only && (
          <p class="quiet">This key is read-only: you can look at everything, and change nothing.</p>
        )}
        {/* The key gives each address a fresh page, so no result outlasts the file that it came from. */}
        {signedIn ? (
          <Page key={location.hash} path={path} />
        ) : (
          <SignIn code={section === "enter" ? rest[0] : undefined} />
        )}
      </main>
    </>
  );
}

render(<Console />, document.getElementById("console") as HTMLElement);
