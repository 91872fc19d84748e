-- Follows the protocol of causes.h. The map is large and never changes; the players grow.
local map, players = {}, {}
for tile = 1, 16000 do
	map["tile" .. tile] = { tile % 128, tile // 128 }
end

local function join(count)
	for _ = 1, count do
		local player = { number = #players + 1 }
		player.name = string.format("player %060d", player.number)
		player.on_tick = function()
			return map["tile" .. player.number]
		end
		players[player.number] = player
	end
end

join(4000)
repeat
	collectgarbage()
	print("ready")
	io.stdout:flush()
	local cause = io.read()
	if cause == "tables" then
		join(50000)
	end
until cause ~= "tables"
