// What the program sends: see src/explain/board, src/cli/ui.c and src/report/page.c.
// Times that are numbers count milliseconds from 1970, and are 0 where they are not known.

/** @typedef {"done" | "unknown" | "held" | "rolling" | "failing"} State */

/** @typedef {{kind: string, namespace: string, name: string}} ObjectId */

/**
 * @typedef {object} Finding
 * @property {string} rule
 * @property {"error" | "warning" | "note"} severity
 * @property {string} message
 * @property {string} fix
 * @property {?{file: string, line: number}} source
 * @property {ObjectId[]} chain
 * @property {string[]} evidence
 * @property {string} [label] A few words on the line of `source`.
 * @property {boolean} [allowed]
 */

/**
 * One thing that is upgraded.
 * @typedef {object} Subject
 * @property {string} id
 * @property {"release" | "platform" | "operator" | "cluster" | "others"} kind
 * @property {string} name
 * @property {string} namespace
 * @property {string} version
 * @property {string} [revision]
 * @property {string} [channel]
 * @property {State} state
 * @property {string} verdict
 * @property {string} reason
 * @property {number} began
 * @property {number} ended
 * @property {?number} [secondsLeft]
 * @property {number} done
 * @property {number} total
 * @property {string} unit
 * @property {string} head The id of the platform that it is a member of, or "".
 * @property {string[]} [members]
 * @property {?Finding} cause The most telling of its findings.
 * @property {number} errors
 * @property {number} warnings
 * @property {Detail} [detail] Only for the subject that is open.
 */

/**
 * @typedef {object} Detail
 * @property {Finding[]} findings
 * @property {(ObjectId & {state: State, detail: string})[]} objects The worst first.
 * @property {Span[]} timeline
 * @property {Revision[]} [revisions] The newest first.
 * @property {Pool[]} [pools]
 */

/** @typedef {ObjectId & {start: number, end: number, state: State}} Span */

/**
 * @typedef {object} Revision
 * @property {string} revision
 * @property {string} status
 * @property {string} chart
 * @property {string} description
 * @property {number} began
 * @property {number} ended
 * @property {Finding[]} findings
 */

/**
 * @typedef {object} Pool
 * @property {string} kind
 * @property {string} name
 * @property {string} version
 * @property {string} detail
 * @property {number} done
 * @property {number} replicas
 * @property {Machine[]} machines
 */

/**
 * @typedef {object} Machine
 * @property {string} name
 * @property {string} version
 * @property {string} kubeletVersion
 * @property {string} node
 * @property {string} phase
 * @property {"ready" | "starting" | "unwell" | "deleting"} state
 * @property {number} seconds
 * @property {boolean} upToDate
 * @property {boolean} stuck
 */

/**
 * @typedef {object} Board
 * @property {string} origin The API server, or the file.
 * @property {string} namespace "" is all.
 * @property {boolean} live
 * @property {boolean} reading
 * @property {string[]} unread Kinds.
 * @property {string} failure Why a part is out of date, or "".
 * @property {Subject[]} subjects
 */

/**
 * @typedef {object} Change
 * @property {"create" | "update" | "replace" | "delete" | "keep" | "unchanged"} action
 * @property {ObjectId} object
 * @property {string} release
 * @property {{path: string, old: ?string, new: ?string}[]} [fields]
 * @property {boolean} [restarts]
 * @property {string} [note]
 * @property {string} [deferred]
 */

/**
 * @typedef {object} Plan
 * @property {string} name
 * @property {string} namespace
 * @property {string} server
 * @property {string} command
 * @property {number} time
 * @property {boolean} passes
 * @property {string} counts
 * @property {Change[]} changes
 * @property {Finding[]} findings
 */
