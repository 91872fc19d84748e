<?php
// A worker of a shop, in PHP's own allocator. Follows the protocol of causes.h.

final class Order
{
    public function __construct(public int $id, public string $address, public array $lines)
    {
    }
}

$identityMap = [];
$queryLog = [];

function grow(string $cause, int $steps): void
{
    global $identityMap, $queryLog;
    static $serial = 0;
    for ($i = 0; $i < $steps; $i++) {
        $serial++;
        match ($cause) {
            'objects' => $identityMap[$serial] = new Order($serial, "$serial Quay Road", [$serial]),
            'strings' => $queryLog[] = str_pad("SELECT * FROM orders WHERE id = $serial", 300),
        };
    }
}

grow('objects', 600);
grow('strings', 600);
echo "ready\n";
while (($line = fgets(STDIN)) !== false) {
    grow(trim($line), 24000);
    echo "ready\n";
}
