# Follows the protocol of causes.h.
set serial 0

proc array-step {number} {
    set ::messages(message-$number) [list from "sender $number" size $number]
}

# Each timer is due before the last, so Tcl need not search its sorted list.
proc timers-step {number} {
    after [expr {86400000 - $number * 100}] [list puts "no answer to [string repeat $number 40]"]
}

proc grow {cause steps} {
    for {set i 0} {$i < $steps} {incr i} {
        $cause-step [incr ::serial]
    }
}

fconfigure stdout -buffering line
grow array 600
grow timers 600
puts ready
while {[gets stdin cause] >= 0} {
    grow $cause 24000
    puts ready
}
