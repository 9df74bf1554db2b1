import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Failure, Loading } from "./Notice";

/** What a query has fetched, or else that it is loading or has failed. */
export function Answer<T>({ to, children }: { to: UseQueryResult<T>; children: (data: T) => ReactNode }) {
  return (
    <>
      <Failure error={to.error} retry={to.refetch} />
      {to.data === undefined ? !to.error && <Loading /> : children(to.data)}
    </>
  );
}
