-- Notes the address of each object with its struct. Runs on Lua 5.1 to 5.4.
local structs = {table = "Table", ["function"] = "LClosure", thread = "LX"}
-- Before 5.3 nothing lies before the state of a thread.
if _VERSION < "Lua 5.3" then structs.thread = "lua_State" end
local function note(object, struct)
  print("object " .. tostring(object):match("0x%x+") .. " " .. (struct or structs[type(object)]))
  return object
end

kept = {}
for i = 1, 300 do
  local user = note({i, i + 1, name = ("user %d"):format(i):rep(9), ["key " .. i] = true})
  user.callback = note(function() return user, i end)
  user.words = note(("a b"):gmatch("%a"), "CClosure")
  user.task = note(coroutine.create(user.callback))
  kept[i] = user
end
-- Only a closed upvalue holds this table.
do
  local secret = {1}
  print("upvalue " .. tostring(secret):match("0x%x+") .. " Table")
  function reveal() return secret end
end
collectgarbage()
io.stdout:flush()
os.execute("kill -ABRT $PPID")
