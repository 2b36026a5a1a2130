import { resolve } from "node:path";
import { ModifierFlags } from "typescript/ast";
import { API, type Checker, type Symbol as Member, SymbolFlags, type Type } from "typescript/sync";
import { Surface } from "./surface.js";

const entryPoints = ["src/index.ts", "src/server/index.ts"];

/**
 * Every export, and all that its type leads to. `Chat.fork(0).id` is a field of the first parameter, `Chat.fork()`
 * the awaited result, and `[]` an element. An exported type is described once, and named wherever else it occurs.
 */
export function exportedTypes(): Surface {
  const api = new API({ cwd: process.cwd() });
  try {
    const [project] = api.createSnapshot({ openProjects: [resolve("tsconfig.json")] }).getProjects();
    if (!project) throw new Error("tsconfig.json did not open.");
    const { checker } = project;
    const exported = entryPoints.flatMap((file) => exportsOf(checker, file));
    const walk = new TypeWalk(checker, new Map(exported.map(({ name, type }) => [type.id, name])));
    for (const { name, type, file, kind } of exported) {
      walk.surface.add(`${file} exports ${name}`, kind);
      walk.describe(name, type, []);
    }
    return walk.surface;
  } finally {
    api.close();
  }
}

function exportsOf(checker: Checker, file: string) {
  const module = checker.getSymbolOfSourceFile(resolve(file));
  if (!module) throw new Error(`${file} is not a module of the project.`);
  return checker.getExportsOfModule(module).map((exported) => {
    const symbol = exported.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
    const isType = symbol.flags & SymbolFlags.Type;
    const type = isType ? checker.getDeclaredTypeOfSymbol(symbol) : checker.getTypeOfSymbol(symbol);
    return { name: exported.name, type, file, kind: isType ? "type" : "function" };
  });
}

class TypeWalk {
  readonly surface = new Surface();
  readonly #checker: Checker;
  readonly #names: Map<number, string>;

  constructor(checker: Checker, names: Map<number, string>) {
    this.#checker = checker;
    this.#names = names;
  }

  describe(path: string, type: Type, above: Type[]): void {
    const visit = (step: string, inner: Type) => this.#visit(path + step, inner, [...above, type]);
    if (type.isUnionType()) for (const member of this.#members(path, type.getTypes())) visit("", member);
    else if (!type.isObjectType() && !type.isIntersectionType())
      this.surface.add(path, this.#checker.typeToString(type));
    else if (isForeign(type)) this.#describeForeign(path, type, visit);
    else this.#describeObject(type, visit);
  }

  #visit(path: string, type: Type, above: Type[]): void {
    if (above.length > 30) throw new Error(`${path} has no end. Export the type that repeats.`);
    const name = this.#names.get(type.id);
    if (name) this.surface.add(path, name);
    else if (above.includes(type)) this.surface.add(path, "recursive");
    else this.describe(path, type, above);
  }

  /** The checker keeps `boolean` as `true | false`. */
  #members(path: string, members: readonly Type[]): readonly Type[] {
    const truths = members.filter((member) => member.isBooleanLiteralType());
    if (truths.length < 2) return members;
    this.surface.add(path, "boolean");
    return members.filter((member) => !member.isBooleanLiteralType());
  }

  #describeForeign(path: string, type: Type, visit: (step: string, inner: Type) => void): void {
    const name = (type.getSymbol() ?? type.getAliasSymbol())?.name ?? "other";
    const [held] = type.isTypeReference() ? this.#checker.getTypeArguments(type) : [];
    if (held && name === "Promise") visit("", held);
    else if (held && /Array$|^Async|Iterable$|^Observable$/.test(name) && name !== "Uint8Array") visit("[]", held);
    if (!/^(Readonly)?Array$/.test(name)) this.surface.add(path, name);
  }

  #describeObject(type: Type, visit: (step: string, inner: Type) => void): void {
    const bases = (type.isClassOrInterface() ? (type.getBaseTypes() ?? []) : []).filter(({ id }) =>
      this.#names.has(id),
    );
    for (const base of bases) visit(" extends", base);
    const isOwn = ({ name }: Member) => !bases.some((base) => base.getProperty(name));
    const properties = type.getProperties().filter(isPublic).filter(isOwn);
    for (const property of properties) visit(`.${property.name}`, this.#checker.getTypeOfSymbol(property));
    for (const { valueType } of type.getIndexInfos()) visit(".*", valueType);
    for (const signature of type.getCallSignatures()) {
      for (const [place, parameter] of signature.getParameters().entries()) {
        visit(`(${place})`, this.#checker.getTypeOfSymbol(parameter));
      }
      visit("()", signature.getReturnType());
    }
  }
}

/** A class or interface of the language or of a library. Its members are not lorelog's to promise. */
function isForeign(type: Type): boolean {
  if (type.isIntersectionType()) return type.getTypes().some((part) => !part.isObjectType() || isForeign(part));
  const symbol = type.getSymbol();
  if (!symbol) return type.isTupleType();
  const named = symbol.flags & (SymbolFlags.Class | SymbolFlags.Interface);
  return named !== 0 && symbol.declarations.some(({ path }) => path.endsWith(".d.ts"));
}

function isPublic({ name, valueDeclaration }: Member): boolean {
  if (/^(__)?[#@]/.test(name)) return false;
  const { modifierFlags = 0 } = (valueDeclaration?.resolve() ?? {}) as { modifierFlags?: number };
  return (modifierFlags & ModifierFlags.NonPublicAccessibilityModifier) === 0;
}
