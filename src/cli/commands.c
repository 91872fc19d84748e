#include "src/cli/commands.h"

#include "src/cli/help.h"
#include "src/query/groups.h"

#include <string.h>

#define FLAG(member) CH_OPTION_FLAG, offsetof(struct ch_options, member), NULL
#define TAKES(kind, member, value) CH_OPTION_##kind, offsetof(struct ch_options, member), value

// clang-format off
#define CI_OPTIONS \
	{"budget", 0, TAKES(TEXTS, budgets, "FILE"), "Exit with 1 if a limit in FILE is broken", NULL}, \
	{"markdown", 0, TAKES(TEXT, markdown, "FILE"), "Also write a report in Markdown", NULL}, \
	{"junit", 0, TAKES(TEXT, junit, "FILE"), "Also write a report in JUnit XML", NULL}
#define SITE_OPTIONS \
	{"lines", 0, FLAG(lines), "Tell sites apart by line, not only by function", NULL}, \
	{"library-frames", 0, FLAG(library_frames), "Count libraries and wrappers as sites too", NULL}
#define ALLOCATED_OPTION \
	{"allocated", 0, FLAG(allocated), "Count all that sites ever allocated", NULL}
// clang-format on

// In the order of their enums: ch_color_choice, ch_state_choice, ch_list_format, ch_rows_format and
// ch_export_format. A key is 1 for the site.
static const char *const colors[] = {"auto", "always", "never", NULL};
static const char *const states[] = {"live", "reachable", "leaked", "unknown", "free", NULL};
static const char *const tree_keys[] = {"owner", "site", NULL};
static const char *const leak_keys[] = {"type", "site", NULL};
static const char *const formats[] = {"tsv", "ndjson", NULL};
static const char *const row_formats[] = {"table", "csv", "json", NULL};
static const char *const export_formats[] = {"pprof", "folded", "heapsnapshot", NULL};

const struct ch_option ch_common_options[] = {
    {"pid", 0, TAKES(NUMBER, pid, "N"), "Read the running process N in place of a dump", NULL},
    {"fork", 0, FLAG(fork), "With --pid or run: stop the process only to fork it", NULL},
    {"exe", 0, TAKES(TEXT, exe, "PATH"), "The program's executable, if it has moved", NULL},
    {"sysroot", 0, TAKES(TEXT, sysroot, "DIR"), "Look for the dump's binaries under DIR", NULL},
    {"debug-dir", 0, TAKES(TEXTS, debug_dirs, "DIR"), "Also look for debug files in DIR", NULL},
    {"hints", 0, TAKES(TEXTS, hints, "FILE"), "Read hints and descriptions of types from FILE",
     NULL},
    {"no-cache", 0, FLAG(no_cache), "Neither read nor write the cache of debug information", NULL},
    {"jobs", 'j', TAKES(NUMBER, jobs, "N"), "Use N threads (default: one per CPU)", NULL},
    {"rows", 'n', TAKES(NUMBER, rows, "ROWS"), "Show at most ROWS rows; 0 for all", NULL},
    {"json", 0, FLAG(json), "Print one JSON object", NULL},
    {"strict", 0, FLAG(strict), "Exit with 3 if the result is partial", NULL},
    {"color", 0, TAKES(CHOICE, color, "WHEN"), "Use colour", colors},
    {"quiet", 'q', FLAG(quiet), "Print no warnings and no progress", NULL},
    {"timings", 0, FLAG(timings), "Print how long each stage took", NULL},
    {"help", 'h', FLAG(help), "Show help", NULL},
    {"version", 'V', FLAG(version), "Show the version", NULL},
    {0},
};

static const struct ch_option snap_options[] = {
    {"output", 'o', TAKES(TEXT, output, "FILE"), "Write FILE (default: the dump's name + .chs)",
     NULL},
    {"graph", 0, FLAG(graph), "Also store blocks and references, for list and why", NULL},
    CI_OPTIONS,
    {0},
};

static const struct ch_option diff_options[] = {
    {"by", 0, TAKES(CHOICE, by, "KEY"), "Group rows (default: owner)", ch_key_names},
    SITE_OPTIONS,
    {"fail-over", 0, TAKES(LIMIT, fail_over, "SIZE"),
     "Exit with 1 if the heap grew by more than SIZE, or N%", NULL},
    {"fail-over-used", 0, TAKES(LIMIT, fail_over_used, "SIZE"),
     "The same for the used memory of the whole process", NULL},
    CI_OPTIONS,
    {0},
};

static const struct ch_option top_options[] = {
    {"by", 0, TAKES(CHOICE, by, "KEY"), "Group rows (default: type)", ch_key_names},
    {"waste", 0, FLAG(waste), "Rank by unused capacity (default key: owner)", NULL},
    SITE_OPTIONS,
    ALLOCATED_OPTION,
    {"blocks", 0, FLAG(blocks), "Measure sites in blocks, not bytes", NULL},
    CI_OPTIONS,
    {0},
};

static const struct ch_option tree_options[] = {
    {"depth", 0, TAKES(NUMBER, depth, "N"), "Show N levels; 0 for all", NULL},
    {"threshold", 0, TAKES(THRESHOLD, threshold, "PERCENT"),
     "Fold nodes below PERCENT, or below a size like 64k", NULL},
    {"filter", 0, TAKES(TEXT, filter, "GLOB"), "Count only blocks whose owner or type matches",
     NULL},
    {"type", 0, TAKES(TEXT, type, "GLOB"), "Count only blocks whose type matches", NULL},
    {"invert", 0, FLAG(invert), "Start from types, and show who holds them", NULL},
    {"by", 0, TAKES(CHOICE, by_site, "KEY"), "Show holders, or the calls that allocated",
     tree_keys},
    SITE_OPTIONS,
    ALLOCATED_OPTION,
    {0},
};

static const struct ch_option leaks_options[] = {
    {"by", 0, TAKES(CHOICE, by_site, "KEY"), "Group leaks (default: type)", leak_keys},
    SITE_OPTIONS,
    {"suppress", 0, TAKES(TEXTS, suppress, "FILE"), "Ignore the leaks that FILE lists", NULL},
    {"fail-over", 0, TAKES(LIMIT, fail_over, "SIZE"),
     "Exit with 1 if more than SIZE, or N%, is leaked", NULL},
    {"fail-over-used", 0, TAKES(LIMIT, fail_over_used, "SIZE"),
     "Exit with 1 if the whole process uses more than SIZE", NULL},
    CI_OPTIONS,
    {0},
};

static const struct ch_option collect_options[] = {
    {"output", 'o', TAKES(TEXT, output, "DIR"), "Write into DIR (default: coreheap-index)", NULL},
    {"suppress", 0, TAKES(TEXTS, suppress, "FILE"), "Ignore the leaks that FILE lists", NULL},
    CI_OPTIONS,
    {0},
};

static const struct ch_option list_options[] = {
    {"state", 0, TAKES(CHOICE, state, "STATE"), "Which blocks", states},
    {"type", 0, TAKES(TEXT, type, "GLOB"), "Only blocks whose type matches", NULL},
    {"owner", 0, TAKES(TEXT, owner, "GLOB"), "Only blocks at or beneath an owner that matches",
     NULL},
    {"format", 0, TAKES(CHOICE, format, "FORMAT"), "How to print them", formats},
    {"objects", 0, TAKES(FLAG, objects, NULL), "The objects inside pools, and not malloc's blocks",
     NULL},
    {"since", 0, TAKES(TEXT, since, "FILE"), "Only those that are new since this earlier input",
     NULL},
    {0},
};

static const struct ch_option show_options[] = {
    {"as", 0, TAKES(TEXT, as, "TYPE"), "Read the address as a value of TYPE", NULL},
    {"full", 0, FLAG(full), "Show long strings whole", NULL},
    {0},
};

static const struct ch_option strings_options[] = {
    {"full", 0, FLAG(full), "Show long strings whole", NULL},
    {0},
};

static const struct ch_option find_options[] = {
    {"pointer", 0, TAKES(TEXT, pointer, "ADDRESS"), "Find this address in place of a text", NULL},
    {"bytes", 0, TAKES(TEXT, bytes, "HEX"), "Find these bytes in place of a text", NULL},
    {0},
};

static const struct ch_option report_options[] = {
    {"output", 'o', TAKES(TEXT, output, "FILE"), "Write FILE", NULL},
    {0},
};

static const struct ch_option serve_options[] = {
    {"port", 0, TAKES(NUMBER, port, "N"), "Listen on port N (default: any that is free)", NULL},
    {0},
};

static const struct ch_option sql_options[] = {
    {"format", 0, TAKES(CHOICE, format, "FORMAT"), "How to print rows", row_formats},
    {"timeout", 0, TAKES(TEXT, timeout, "TIME"), "Stop a query after TIME, such as 30 or 5m", NULL},
    {"memory", 0, TAKES(LIMIT, memory, "SIZE"), "What a query may take (default: 1GiB)", NULL},
    {0},
};

static const struct ch_option export_options[] = {
    {"format", 0, TAKES(CHOICE, format, "FORMAT"), "What to write", export_formats},
    {"output", 'o', TAKES(TEXT, output, "FILE"), "Write FILE", NULL},
    {"by", 0, TAKES(CHOICE, by_site, "KEY"), "Show holders, or the calls that allocated",
     tree_keys},
    SITE_OPTIONS,
    ALLOCATED_OPTION,
    {0},
};

static const struct ch_option run_options[] = {
    {"output", 'o', TAKES(TEXT, output, "DIR"), "Write into DIR (default: the current folder)",
     NULL},
    {"at-exit", 0, FLAG(at_exit), "Also take a snapshot at a normal exit", NULL},
    {"timeout", 0, TAKES(TEXT, timeout, "TIME"), "After TIME, take snapshots and end the command",
     NULL},
    {"every", 0, TAKES(TEXT, every, "TIME"), "Take a snapshot every TIME, such as 30 or 5m", NULL},
    {"rss-over", 0, TAKES(LIMIT, rss_over, "SIZE"),
     "Take one when a process outgrows SIZE, or N% of memory", NULL},
    {"match", 0, TAKES(TEXTS, match, "GLOB"), "The programs that --at-exit and --every are for",
     NULL},
    {"skip", 0, TAKES(TEXTS, skip, "GLOB"), "Do not watch these programs, so that they may trace",
     NULL},
    {"keep-core", 0, FLAG(keep_core), "Also save each core, packed with zstd", NULL},
    {"graph", 0, FLAG(graph), "Also store blocks and references, for list and why", NULL},
    {"sites", 0, FLAG(sites), "Record where each block was allocated", NULL},
    {"sample", 0, TAKES(LIMIT, sample, "SIZE"), "As --sites, for one block in SIZE bytes", NULL},
    {"suppress", 0, TAKES(TEXTS, suppress, "FILE"), "Ignore the leaks that FILE lists", NULL},
    {"fail-over", 0, TAKES(LIMIT, fail_over, "SIZE"),
     "Exit with 1 if more than SIZE, or N%, is leaked at exit", NULL},
    {"fail-over-used", 0, TAKES(LIMIT, fail_over_used, "SIZE"),
     "Exit with 1 if a process uses more than SIZE at exit", NULL},
    CI_OPTIONS,
    {0},
};

static const struct ch_option batch_options[] = {
    {"mark", 0, TAKES(TEXT, mark, "TEXT"), "End each answer with a line of TEXT and its exit code",
     NULL},
    {0},
};

static const struct ch_option help_options[] = {
    {"format", 0, TAKES(CHOICE, manual, "FORMAT"), "Print the man page, or a shell's completions",
     ch_manual_formats},
    {0},
};

const struct ch_command ch_commands[] = {
    {
        "snap",
        "DUMP",
        1,
        1,
        "Save a snapshot of a dump, and print a summary",
        "A snapshot holds names and figures: no memory contents, command line or environment.\n",
        "snap core.1234\n"
        "snap core.1234 -o before.chs --exe ./server\n"
        "snap core.1234 --graph\n",
        snap_options,
        ch_run_snap,
    },
    {
        "diff",
        "OLD NEW [LATER...]",
        2,
        SIZE_MAX,
        "Show what grew, with the prime suspects",
        "Takes any mix of dumps and snapshots, of one run or of several. Suspects come from the\n"
        "whole process: the heap, free memory, stacks and mappings. Each says how sure it is.\n"
        "With three or more inputs, oldest first, it tells steady growth from noise.\n",
        "diff before.core after.core\n"
        "diff mon.chs tue.chs wed.chs --by type\n"
        "diff base.chs new.core --fail-over 10MiB\n"
        "diff base.chs new.core --fail-over-used 20%\n",
        diff_options,
        ch_run_diff,
    },
    {
        "top",
        "INPUT",
        1,
        1,
        "Show the live heap as a flat table",
        "Every live block is in exactly one row.\n",
        "top core.1234\n"
        "top before.chs --by owner -n 50\n"
        "top before.chs --waste\n"
        "top server.0001.heap --by site --lines\n",
        top_options,
        ch_run_top,
    },
    {
        "tree",
        "INPUT",
        1,
        1,
        "Show which variables hold the heap, as a tree",
        "Text folds nodes below 1% into one line; JSON has every node unless told otherwise.\n",
        "tree core.1234 --depth 2\n"
        "tree before.chs --filter 'g_sessions*' --threshold 0\n"
        "tree before.chs --invert --type 'char[]'\n",
        tree_options,
        ch_run_tree,
    },
    {
        "leaks",
        "INPUT",
        1,
        1,
        "Show the blocks that nothing points to, in groups",
        "A direct leak has no holder. An indirect one is held only by other leaks.\n",
        "leaks core.1234\n"
        "leaks core.1234 --suppress known.txt --fail-over 0\n",
        leaks_options,
        ch_run_leaks,
    },
    {
        "largest",
        "INPUT [ADDRESS]",
        1,
        2,
        "Show the single objects that retain the most, with their keys",
        "With ADDRESS, shows those beneath that object. Keys are the process's memory, and need a\n"
        "dump; a snapshot made with `snap --graph` gives the rest. -n limits the rows beneath "
        "each.\n",
        "largest core.1234\n"
        "largest core.1234 0x55d0c0a012a0 -n 50\n",
        NULL,
        ch_run_largest,
    },
    {
        "why",
        "INPUT ADDRESS|TYPE",
        2,
        2,
        "Show what keeps blocks alive, and how much they retain",
        "Needs a dump, or a snapshot made with `snap --graph`. TYPE may be a glob.\n",
        "why core.1234 0x55d0c0a012a0\n"
        "why core.1234 Session\n",
        NULL,
        ch_run_why,
    },
    {
        "show",
        "DUMP ADDRESS",
        2,
        2,
        "Show what an address is, with its fields and the pointers to it",
        "Needs a dump, since a snapshot holds no memory contents.\n",
        "show core.1234 0x55d0c0a012a0\n"
        "show core.1234 55d0c0a012a0 -n 0\n"
        "show core.1234 0x55d0c0a012a0 --as Session --full\n",
        show_options,
        ch_run_show,
    },
    {
        "strings",
        "DUMP",
        1,
        1,
        "Show the strings that several blocks hold, and their owners",
        "Needs a dump. The bytes wasted are those of all the copies but one.\n",
        "strings core.1234\n"
        "strings core.1234 -n 5 --full\n",
        strings_options,
        ch_run_strings,
    },
    {
        "find",
        "DUMP [TEXT]",
        1,
        2,
        "Show the blocks that hold a text, a pointer or some bytes",
        "Needs a dump. TEXT is looked for in UTF-8 and in UTF-16.\n",
        "find core.1234 alice@example.org\n"
        "find core.1234 --pointer 0x55d0c0a012a0\n"
        "find core.1234 --bytes 89504e47\n",
        find_options,
        ch_run_find,
    },
    {
        "list",
        "INPUT",
        1,
        1,
        "Print one row per block",
        "Needs a dump, or a snapshot made with `snap --graph`. --since takes another, of the same\n"
        "process. A block that reuses the address, size and type of an old one is not seen as "
        "new.\n",
        "list core.1234 --state leaked\n"
        "list after.core --since before.core --owner g_sessions\n"
        "list core.1234 --type 'Session' --format ndjson\n",
        list_options,
        ch_run_list,
    },
    {
        "info",
        "INPUT",
        1,
        1,
        "Show the process, where its memory went, its threads and its modules",
        "Threads with equal stacks are shown once. -n limits the frames of each stack.\n",
        "info core.1234\n"
        "info before.chs --json\n",
        NULL,
        ch_run_info,
    },
    {
        "frag",
        "INPUT",
        1,
        1,
        "Show where the allocator's free memory lies, and what pins it",
        "A page is pinned when live blocks fill a quarter of it or less: it cannot be given "
        "back.\n",
        "frag core.1234\n"
        "frag before.chs -n 0\n",
        NULL,
        ch_run_frag,
    },
    {
        "check",
        "DUMP",
        1,
        1,
        "Look for heap corruption, and name the blocks involved",
        "Exits with 1 if the heap is corrupt, and with 3 if the dump has no heap to judge.\n",
        "check core.1234\n"
        "check core.1234 --json --strict\n",
        NULL,
        ch_run_check,
    },
    {
        "descriptions",
        "DUMP",
        1,
        1,
        "Say which descriptions applied, and why others did not",
        "Those of --hints come first, and then the built-in ones that were tried.\n",
        "descriptions core.1234\n"
        "descriptions core.1234 --hints ring.txt --json\n",
        NULL,
        ch_run_descriptions,
    },
    {
        "report",
        "INPUT [NEW]",
        1,
        2,
        "Write one HTML file with a flame graph, tables and stacks",
        "It works offline, and holds no memory contents. With two inputs it shows what grew.\n",
        "report core.1234 -o heap.html\n"
        "report before.chs after.chs -o growth.html\n",
        report_options,
        ch_run_report,
    },
    {
        "serve",
        "INPUT [NEW]",
        1,
        2,
        "Browse a heap, down to the fields of its blocks",
        "Listens on loopback, and prints an address with a secret token. Ctrl-C stops it.\n",
        "serve core.1234\n"
        "serve before.chs core.1234 --port 8080\n",
        serve_options,
        ch_run_serve,
    },
    {
        "sql",
        "INPUT [QUERY]",
        1,
        2,
        "Query blocks, pointers, owners and threads in SQL",
        "Without QUERY it gives a prompt, or reads statements from a pipe. The tables are blocks,\n"
        "free_blocks, edges, types, owners, threads, frames, modules, sites and calls, and for\n"
        "pools, objects and object_edges. In a dump, field(address, 'a.b') and text(address) read\n"
        "what a block holds.\n",
        "sql core.1234\n"
        "sql core.1234 'select type, sum(size) from blocks group by type'\n"
        "sql before.chs 'select * from owners' --format csv\n",
        sql_options,
        ch_run_sql,
    },
    {
        "export",
        "INPUT",
        1,
        1,
        "Write the heap for pprof, a flame graph or Chrome's DevTools",
        "A heapsnapshot needs a dump, or a snapshot made with `snap --graph`.\n",
        "export core.1234 --format pprof -o heap.pb.gz\n"
        "export before.chs --format folded --by site -o heap.folded\n"
        "export core.1234 --format heapsnapshot -o heap.heapsnapshot\n",
        export_options,
        ch_run_export,
    },
    {
        "run",
        "-- COMMAND...",
        1,
        SIZE_MAX,
        "Run a command, and save a snapshot of any process that crashes",
        "Watches all descendants with ptrace, and reports on standard error. Exits as the command\n"
        "did, or with 1 if that succeeded and a gate tripped. Options come before the `--`.\n",
        "run -o crashes -- ctest -j8\n"
        "run --fail-over 0 --suppress known.txt -- ./unit_tests\n"
        "run --timeout 10m --rss-over 2GiB --sites -- ./server\n",
        run_options,
        ch_run_run,
    },
    {
        "collect",
        "DIR...",
        1,
        SIZE_MAX,
        "Snapshot all the dumps in folders, and group the crashes",
        "Writes index.json and index.md. A second run skips what is done, and no dump is "
        "changed.\n",
        "collect build -o crashes\n"
        "collect /var/lib/systemd/coredump --junit crashes.xml\n",
        collect_options,
        ch_run_collect,
    },
    {
        "batch",
        "DUMP",
        1,
        1,
        "Analyse a dump once, and answer commands from standard input",
        "Each line is a command that only prints, such as top, largest, why, show or diff, "
        "without\n"
        "the dump. The commands for GDB and LLDB are built on this.\n",
        "batch core.1234\n"
        "batch core.1234 --json --mark END\n",
        batch_options,
        ch_run_batch,
    },
    {
        "help",
        "[COMMAND]",
        0,
        1,
        "Show a command's options and examples",
        "",
        "help diff\n"
        "help --format bash\n",
        help_options,
        ch_run_help,
    },
    {0},
};

bool ch_command_compares(const struct ch_command *command)
{
	return strstr(command->operands, "NEW");
}
