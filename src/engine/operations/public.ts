export type { OnProgress } from "../../domain/progress.js";
export type { ProjectionStatus } from "../../projections/pipeline.js";
export { type Backup, restoreBackup } from "./backup.js";
export { compactDataDir } from "./compaction.js";
export { diagnose, type Finding } from "./doctor.js";
export type { DataCheck } from "./verification.js";
export { verifyDataDir } from "./verifier.js";
