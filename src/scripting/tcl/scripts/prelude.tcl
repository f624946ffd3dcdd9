# What every script finds, in either runtime. The work is done by the host, in ../commands.
set tcl_interactive 0
set argv0 tcl
set argv {}
set argc 0

apply {{} {
    foreach verb {call parallel resources readResource prompts getPrompt result} {
        interp alias {} ::mcp::$verb {} ::pinion::host MCP $verb
    }
}}
proc ::mcp::tools {{pattern *}} {lsearch -all -inline [::pinion::host MCP tools] $pattern}
namespace eval ::mcp {namespace export *}

# The host keeps the last large document that it parsed, so that a loop over one sends it only once.
proc ::pinion::query {verb json args} {
    variable held
    if {[string bytelength $json] < 2048} {tailcall host JSON $verb $json {*}$args}
    if {![info exists held] || $json ne $held} {
        host JSON hold $json
        set held $json
    }
    tailcall host JSON held $verb {*}$args
}

# Gives the changed JSON. Given the name of a variable in place of JSON, it changes that too, as `dict set` does.
proc ::pinion::edit {verb json args} {
    if {[string bytelength $json] > 256 || ![uplevel 1 [list ::info exists $json]]} {
        tailcall host JSON $verb $json {*}$args
    }
    upvar 1 $json variable
    set variable [host JSON $verb $variable {*}$args]
}

apply {{} {
    foreach verb {set unset} {dict set map $verb [list ::pinion::edit $verb]}
    foreach verb {exists extract get keys length parse type valid} {dict set map $verb [list ::pinion::query $verb]}
    foreach verb {array boolean null number object string} {dict set map $verb [list ::pinion::host JSON $verb]}
    namespace ensemble create -command ::json -map $map
} ::pinion}

# Offers the packages of packages.tcl. Where tclsh can search for packages, one that is installed comes first.
proc ::pinion::offer {{search {}} args} {
    if {$search ne ""} {uplevel #0 $search $args}
    set define {apply [list {name version} [::pinion::host DATA packages]]}
    foreach {name version} {base64 2.5 csv 0.8.1 json 1.3.4 md5 2.0.8 sha1 2.0.4 sha2 1.0.4 sha256 1.0.4 yaml 0.4.1} {
        if {[package versions $name] eq ""} {package ifneeded $name $version "$define $name $version"}
    }
}
if {[interp issafe] || $tcl_platform(os) eq "WebAssembly"} {
    ::pinion::offer
} else {
    package unknown [list ::pinion::offer [package unknown]]
}

# Counts the scripts that `after` has scheduled, in an interpreter and all beneath it.
proc ::pinion::scheduled {{path {}}} {
    if {[catch {llength [interp eval $path {::after info}]} count]} {set count 0}
    foreach child [interp slaves $path] {incr count [scheduled [list {*}$path $child]]}
    return $count
}

# Scripts written for Molt use this.
proc assert_eq {received expected} {
    if {$received ne $expected} {
        return -code error "assertion failed: received \"$received\", expected \"$expected\"."
    }
}
