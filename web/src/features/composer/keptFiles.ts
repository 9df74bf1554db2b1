// The attachments of drafts, in IndexedDB. Where that is blocked or full, they last only as long as the page.

const STORE = "files";
const MAX_BYTES = 50 * 1024 * 1024;
const MAX_AGE_MS = 7 * 24 * 3600 * 1000;

interface Kept {
  files: File[];
  at: number;
}

let database: Promise<IDBDatabase> | undefined;

function outcome<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error!);
  });
}

async function open() {
  const request = indexedDB.open("brocket.drafts");
  request.onupgradeneeded = () => request.result.createObjectStore(STORE).createIndex("at", "at");
  const opened = await outcome(request);
  const store = opened.transaction(STORE, "readwrite").objectStore(STORE);
  const old = await outcome(store.index("at").getAllKeys(IDBKeyRange.upperBound(Date.now() - MAX_AGE_MS)));
  old.forEach((key) => store.delete(key));
  return opened;
}

async function withStore<T>(act: (store: IDBObjectStore) => IDBRequest<T>): Promise<T | undefined> {
  try {
    return await outcome(act((await (database ??= open())).transaction(STORE, "readwrite").objectStore(STORE)));
  } catch {
    return undefined;
  }
}

export const keptFiles = async (key: string) =>
  (await withStore((store) => store.get(key) as IDBRequest<Kept | undefined>))?.files ?? [];

export function keepFiles(key: string, attached: File[]) {
  const files = attached.filter(({ size }) => size <= MAX_BYTES);
  if (files.length === 0) void withStore((store) => store.delete(key));
  else void withStore((store) => store.put({ files, at: Date.now() } satisfies Kept, key));
}

export const discardKeptFiles = () => withStore((store) => store.clear());
