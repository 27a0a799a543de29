// SPDX-License-Identifier: LGPL-2.1-or-later
/**
 * What the page and `trace-cmd view` say to each other. The page lies at /TOKEN/, and asks with
 * GET for addresses relative to that: `api/trace`, `api/tiles?from=0&to=1000&...`. Each answer is
 * JSON; a failure has a status of 400 or more and is a Failure. Closing a request cancels it.
 *
 * Every time, in questions and answers, is a whole number of nanoseconds (or ticks) since
 * Trace.start, and both ends of a range are included. Every text may come from the trace.
 *
 * A selection is any of these parameters: `from`, `to`; `cpu`, `pid`, `comm` and `process`, each a
 * list as on the command line; and `file`, an index into Trace.files. Without `file`, events are
 * those of all files, and the rest is about the first.
 */

/** @typedef {{error: string, hint?: string}} Failure */

/**
 * api/trace. Ask again while `progress` is under 1; when `nr_tracks` changes, so has api/tracks.
 * @typedef {object} Trace
 * @property {{name: string, cpus: number, role: "" | "host" | "guest"}[]} files
 * @property {string} start the first event's time as `report` has it, in ns or ticks, in decimal
 * @property {number} duration until the last event
 * @property {boolean} ticks the clock only counts
 * @property {number} progress of the index, from 0 to 1
 * @property {number} indexed the time up to which there is an index
 * @property {number} nr_tracks
 * @property {string[]} damage for a banner; more may be found until `progress` is 1
 * @property {string[]} analyses the names that api/analysis knows
 * @property {string[]} stored the tables kept in the first file, for `SELECT * FROM "name"`
 */

/**
 * api/tracks gives {tracks: Track[]}, in the order to show them: the tracks of a group, and those
 * of an owner within it, follow each other. The id is the same whenever these files are opened.
 *
 * CPUs have the kinds run, irq, idle, frequency, events and lost; threads have state, syscall,
 * function, marker, sample and task-events, which are those that no other track shows; devices have
 * block; and each event type has event. Depths and groups may change until the index is whole.
 * Only tracks with something in them are
 * listed. The id is FILE.KIND.NUMBER, with a CPU's number or a pid: "0.run.3", "0.state.1234".
 * @typedef {object} Track
 * @property {string} id
 * @property {string} kind
 * @property {"spans" | "marks" | "counter"} shape marks have no length; a counter has steps
 * @property {number} file
 * @property {string} group "CPUs", "Block devices", "Events", or a process: "bash 1234"
 * @property {string} owner "CPU 3", "bash-1234", "8:0"
 * @property {number} depth how many rows it has, at least 1
 * @property {number} [cpu]
 * @property {number} [pid]
 * @property {number} [tgid]
 */

/**
 * api/fields gives {fields: Field[]}: the numeric fields of the events that are in the trace, as
 * far as it has been indexed. Each `id` is that of a track with the shape "counter".
 * @typedef {{id: string, file: number, event: string, field: string}} Field
 */

/**
 * [start, end, depth, name, pid, count, busy]. `name` indexes Tiles.names: a task's name, a
 * function, or for a state "running", "runnable", "sleeping" or "blocked". With a `count` of 1 it
 * is one span, uncut. With more, it stands for spans that are each under about a pixel: it has the
 * name and pid of the longest, and `busy` is the sum of their lengths. Draw at least one pixel.
 * An idle CPU has no run. Items are in no order. In a track of lost events, the name says how many.
 * @typedef {[number, number, number, number, number, number, number]} Item
 */

/**
 * [start, end, least, most, last]: values were set from `start` to `end`, and `last` holds until
 * the next step. In order of time; the first may lie before the range.
 * @typedef {[number, number, number, number, number]} Step
 */

/**
 * api/tiles?from=&to=&width=PIXELS&tracks=ID,ID,... for at most 256 tracks and 8192 pixels. The
 * track "activity" is for the overview: its marks count all events.
 * @typedef {object} Tiles
 * @property {number} until the answer is whole up to this time; if under `to`, ask again later
 * @property {string[]} names
 * @property {Object<string, {items?: Item[], steps?: Step[]}>} tracks by id
 */

/**
 * api/span?track=ID&time=&depth=&slack= gives {span: Span | null}: the one at that time, or else
 * the nearest within `slack`. A mark is a span without length.
 * @typedef {object} Span
 * @property {string} kind
 * @property {string} name
 * @property {number} start
 * @property {number} end
 * @property {number} depth
 * @property {string} comm
 * @property {number} pid
 * @property {number} cpu
 * @property {[string, string][]} fields more about it, as names and texts
 * @property {string[]} stack the innermost frame first
 * @property {Waker | null} waker of a sleep, a wait for a CPU, or the run that followed
 */

/**
 * @typedef {object} Waker
 * @property {number} time
 * @property {string} comm
 * @property {number} pid
 * @property {number} cpu
 * @property {string | null} interrupt if one did it, its name; the task was only interrupted
 */

/**
 * api/events?SELECTION&filter=&skip=&limit=, where each `filter` is as for `report -F`, and
 * `limit` is 200 unless given, and 5000 at most. To page on, ask from the last time that came, and
 * skip as many as came with that time.
 * @typedef {object} Events
 * @property {{time: number, file: number, cpu: number, pid: number, text: string}[]} events
 * @property {boolean} more
 */

/**
 * A column's name has no _ns. A "time" counts from Trace.start. In SQL, the columns named ts, time,
 * start or end, with or without _ns, are times if their values lie in the trace. A whole number
 * that JavaScript cannot hold comes as its digits; a blob as hexadecimal digits.
 * @typedef {object} Table
 * @property {{name: string, unit: "" | "count" | "duration" | "time" | "percent" | "bytes",
 *             detail: boolean}[]} columns a detail is not meant to be shown as a column
 * @property {(string | number | null)[][]} rows
 * @property {boolean} more rows were left out
 */

/**
 * api/analysis?SELECTION&name=latency&arg=wakeup&arg=worst=10&table=worst&table=causes&limit=
 *   Each `arg` is an argument of that analysis in SQL: see trace-cmd-query(1). Without `table`,
 *   all come. A guest's host is given to the analyses that use one.
 * api/sql?SELECTION&q=&limit= has the one table "result".
 * `limit` is the rows of each table: 1000 unless given, and 100000 at most.
 * @typedef {{tables: Object<string, Table>, notes: string[]}} Result
 */

/**
 * api/cases?SELECTION&kind=wakeup&least=&below=&name=&limit= has the one table "cases", with the
 * columns start, duration, name, comm, pid and cpu: the longest spans of a bar of a histogram.
 * @typedef {Result} Cases
 */

/**
 * `view -o` writes the page with <script type="application/json" id="snapshot"> in it, and there
 * is no server. `tiles` has every track from `from` to `to`, exactly if the window is not too
 * dense; `spans` has the details of its items by track; `events` has the window's, up to a limit.
 * `results` has these for the window: "summary", "latency KIND" for each kind with spans, "why"
 * for the worst wakeup, "flamegraph", and "stored NAME". Those that the trace cannot give are absent.
 * @typedef {object} Snapshot
 * @property {Trace} trace
 * @property {number} from
 * @property {number} to
 * @property {Track[]} tracks
 * @property {Tiles} tiles
 * @property {Object<string, Span[]>} spans
 * @property {Events} events
 * @property {Object<string, Result>} results
 */

export {};
