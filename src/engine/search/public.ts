export type { SearchEntry } from "../../domain/search.js";
export type { SearchConfig } from "../../search/options.js";
export type { SearchProgress, SearchReport } from "../../search/progress.js";
export type { SearchProvider, SearchQuery, SearchRow } from "../../search/providers/provider.js";
export type { SearchSettings, SearchSettingsPatch } from "../../search/settings.js";
export type { SearchArguments, SearchResult, VisitArguments, VisitResult } from "../../search/tools.js";
export type { ChatSearch } from "./chat-search.js";
export type { SearchState, SearchStats } from "./search-state.js";
export type { SearchTools } from "./search-tools.js";
