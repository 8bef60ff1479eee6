// What the search page loads before search.js.

interface SearchSection {
  page: string;
  pageTitle: string;
  anchor: string;
  title: string;
  weight: number;
  text: string;
  code: string;
  terms: string[];
}

declare const SEARCH_INDEX: {
  sections: SearchSection[];
  found: string;
  nothing: string;
  similar: string;
};

declare class PorterStemmer {
  stemWord(word: string): string;
}

declare class MiniSearch {
  constructor(options: object);
  addAll(documents: object[]): void;
  search(query: string, options: object): { id: number; score: number; terms: string[] }[];
}
