# @description Lists a folder. Real folders need --runtime tcl and the admin right.
# @param path:string:required The folder
# @param pattern:string:optional A glob pattern for the names

if {![info exists pattern]} {set pattern *}
if {[catch {file isdirectory $path} found] || !$found} {
    error "\"$path\" is not a folder that this interpreter can see"
}
join [lsort [glob -nocomplain -tails -directory $path -- $pattern]] \n
