# Finds out what this interpreter can do, by trying. Gives JSON.
proc works {script} {json boolean [expr {![catch $script]}]}
proc strings {list} {json array {*}[lmap each [lsort $list] {json string $each}]}

json object \
    version [json string [info patchlevel]] \
    commands [strings [concat \
        [lsearch -all -inline -not -regexp [info commands] {^(works|strings)$}] \
        [lmap name [info commands ::mcp::*] {string trimleft $name :}]]] \
    file_io [works {close [open /dev/null w]}] \
    system [works {exec true}] \
    network [works {close [socket -server list -myaddr 127.0.0.1 0]}] \
    features [json object \
        bignums [works {expr {2**100}}] \
        regexp [works {regexp {^\w+$} word}] \
        tcloo [works {[oo::object new] destroy}] \
        coroutines [works {coroutine probe list}] \
        event_loop [works {after idle {set ::done 1}; vwait ::done}] \
        time_zones [works {clock format 0 -timezone :Europe/Paris}] \
        encodings [works {encoding convertto shiftjis a}] \
        zlib [works {zlib crc32 a}] \
        json [works {json get {[1]} 0}] \
        mcp_calls [works {mcp::tools}]]
