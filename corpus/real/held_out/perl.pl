# Follows the protocol of causes.h.
use strict;
use warnings;

my %sessions;
my $serial = 0;
my %causes = (
    hash => sub { $sessions{"session-$serial"} = {user => "user $serial", seen => [$serial]} },
    cycles => sub {
        my $parent = {name => "request $serial"};
        $parent->{child} = {parent => $parent};
    },
);

sub grow {
    my ($cause, $steps) = @_;
    for (1 .. $steps) {
        $serial++;
        $causes{$cause}->();
    }
}

$| = 1;
grow($_, 600) for sort keys %causes;
print "ready\n";
while (my $cause = <STDIN>) {
    chomp $cause;
    grow($cause, 24000);
    print "ready\n";
}
