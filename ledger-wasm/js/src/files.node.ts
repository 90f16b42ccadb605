import { readFile } from "node:fs/promises";

/** The bytes of one of the package's own files. */
export function readPackageFile(url: URL): Promise<BufferSource> {
  return readFile(url);
}
