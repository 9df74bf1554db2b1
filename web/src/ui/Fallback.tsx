import { Component, Suspense, type ReactNode } from "react";

interface Props {
  /** Shown while the children's code loads, and for good if it cannot be loaded or throws. */
  plain: ReactNode;
  children: ReactNode;
}

/** Keeps rich rendering optional: no text, and no lost connection, takes the page down with it. */
export class Fallback extends Component<Props, { failed: boolean }> {
  state = { failed: false };

  static getDerivedStateFromError = () => ({ failed: true });

  render() {
    const { plain, children } = this.props;
    return this.state.failed ? plain : <Suspense fallback={plain}>{children}</Suspense>;
  }
}
