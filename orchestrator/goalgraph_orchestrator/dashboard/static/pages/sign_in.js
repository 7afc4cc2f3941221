// Signing in with a key, or with the code of a one-time link.
import { useEffect } from "preact/hooks";
import { signIn } from "../lib/api.js";
import { useAction, useTitle } from "../lib/hooks.js";
import { html } from "../lib/view.js";
import { Field, submitting, takeFocus } from "../parts/blocks.js";
import { ErrorNotice } from "../parts/notices.js";

export function SignInPage({ code }) {
  useTitle("Sign in");
  const action = useAction();
  useEffect(() => {
    // The code leaves the history whether it worked or not.
    if (code) action.run(() => signIn({ code }).finally(() => location.replace("#/goals")));
  }, [code]);
  return html`<main class="sign-in">
    <form class="card stack" onSubmit=${submitting(({ key }) => action.run(() => signIn({ key })))}>
      <img src="assets/icon.svg" alt="" />
      <h1>Sign in to goalgraph</h1>
      <p class="muted">Open the link that <code>goalgraph up</code> printed, or paste a key.</p>
      <input hidden autocomplete="username" value="goalgraph" />
      <${Field} label="Key"><input name="key" type="password" required ref=${takeFocus} autocomplete="current-password" /><//>
      <${ErrorNotice} error=${action.error} />
      <button class="primary" disabled=${action.isBusy}>Sign in</button>
    </form>
  </main>`;
}
