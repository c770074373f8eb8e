// The page's one global, which scripts/widgets.js makes. Each other script adds a property of its own.
declare const runner: {
  element<Tag extends keyof HTMLElementTagNameMap>(
    tag: Tag,
    properties?: Partial<HTMLElementTagNameMap[Tag]>,
    ...children: (Node | string)[]
  ): HTMLElementTagNameMap[Tag];
  load(source: string): Promise<void>;
  [part: string]: any;
};
