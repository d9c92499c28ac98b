// A page's whole state is in its address, as #/section?name=value, so that a link, a reload and Back all keep it.
import { encode } from "./api.js";

/** @import { Parameters } from "./api.js" */

export class Route {
  /**
   * @param {string} section
   * @param {Record<string, string>} state
   */
  constructor(section, state) {
    this.section = section;
    this.state = state;
  }

  static current() {
    const [, section, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
    return new Route(section || "overview", Object.fromEntries(new URLSearchParams(query)));
  }

  /** @param {string} name */
  get(name) {
    return this.state[name] ?? "";
  }

  /**
   * The address of this page with some of its state changed.
   * @param {Parameters} changes
   */
  with(changes) {
    return link(this.section, { ...this.state, ...changes });
  }
}

/**
 * @param {string} section
 * @param {Parameters} [state]
 */
export function link(section, state = {}) {
  const query = encode(state);
  return `#/${section}${query && "?"}${query}`;
}

/** Shows the present page afresh. */
export const reload = () => dispatchEvent(new Event("hashchange"));

/** @param {string} address */
export function go(address) {
  if (address === location.hash) reload();
  else location.hash = address;
}

/**
 * Records a change that the page has already shown.
 * @param {Parameters} changes
 */
export const remember = (changes) => history.replaceState(null, "", Route.current().with(changes));

/** @param {() => void} listener */
export const onNavigation = (listener) => addEventListener("hashchange", listener);
