# Follows the protocol of causes.h.
SUBSCRIBERS = []
TRANSCRIPT = String.new
PROGRESS = "the job has reported its progress once more\n" * 12

def grow(cause, steps)
  steps.times do |number|
    if cause == "subscribers"
      view = { title: "view #{number}", rows: Array.new(20, number) }
      SUBSCRIBERS << -> { view[:title] }
    else
      TRANSCRIPT << PROGRESS
    end
  end
  GC.start
end

$stdout.sync = true
%w[subscribers string].each { |cause| grow(cause, 500) }
puts "ready"
$stdin.each_line(chomp: true) do |cause|
  grow(cause, 20_000)
  puts "ready"
end
