import { crc32 } from "node:zlib";
import { open } from "lmdb";
import { rawTables } from "./lmdb-file.js";

// A process of its own, which touches every page in use. It dies if one lies past the end of the file.
const file = open({ path: process.argv[2] as string, noSubdir: true, readOnly: true });
for (const table of rawTables(file).values()) for (const { value } of table.getRange()) crc32(value);
await file.close();
