// What a figure's script finds in its scope: the catalogues, and the helpers of elements.js.

type Child = Node | string | number | Child[];
type Attributes = string | Record<string, string | number | boolean | ((event: Event) => void)>;
type Guess = [token: string, probability: number];
type Memory = Record<string, string | number | null | undefined>;

declare const CATALOGUES: Record<string, Record<string, string>>;

declare function el<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes?: Attributes,
  ...children: Child[]
): HTMLElementTagNameMap[Tag];
declare function fill(node: Element, ...children: Child[]): void;
declare function accent(node: HTMLElement, colour: string): void;
declare function quoted(token: string): HTMLElement;
declare function notes(lines?: string[]): HTMLElement;
declare function guessBars(guesses: Guess[], scale: number, answer?: string): HTMLElement;
