# frozen_string_literal: true

# Runs inside fresh namespaces. This network is the first machine, and a second one is joined to it by a veth pair.
require "json"
require "open3"
require "tmpdir"

TIMEOUT = 3
HOSTS = %w[192.0.2.1 192.0.2.2].freeze

def run(*command) = system(*command, exception: true)

abort "Run this through rake distributed:network" unless Process.pid == 1 && `ip -o link show up`.empty?
far = spawn("unshare", "--net", "--uts", "sh", "-c", "hostname far && exec sleep infinity")
sleep 0.05 until File.read("/proc/#{far}/comm") == "sleep\n"
enter = %W[nsenter --target #{far} --net --uts]
run(*%W[ip link add name near type veth peer name far netns #{far}])
{[] => ["near", HOSTS[0]], enter => ["far", HOSTS[1]]}.each do |prefix, (link, address)|
  ["link set lo up", "address add #{address}/24 dev #{link}", "link set #{link} up"].each { |arguments| run(*prefix, "ip", *arguments.split) }
end

Dir.mktmpdir do |folder|
  # In place of ssh, whose first argument is the host.
  File.write("#{folder}/agent", "#!/bin/sh\nshift\nexec #{enter.join(" ")} sh -c \"$*\"\n", perm: 0o755)
  launch = lambda do |name, env = {}|
    Dir.mkdir("#{folder}/#{name}") unless File.exist?("#{folder}/#{name}")
    settings = {"plm_rsh_agent" => "#{folder}/agent", "btl" => "self,tcp", "btl_tcp_if_include" => "192.0.2.0/24", "oob_tcp_if_include" => "192.0.2.0/24"}
    Open3.capture2e({"TENSOR_STREAM_MPI_TIMEOUT" => TIMEOUT.to_s, **env}, "mpirun", "--allow-run-as-root", "--bind-to", "none", *settings.flat_map { |pair| ["--mca", *pair] },
      "--host", HOSTS.join(","), "-n", "2", RbConfig.ruby, "-Ilib", "spec/distributed/programs/fit.rb", "#{folder}/#{name}")
  end
  results = ->(name) { Dir["#{folder}/#{name}/*.json"].map { |file| File.read(file) } }

  output, status = launch.call("whole")
  received = JSON.parse(`ip -json -stats link show near`).dig(0, "stats64", "rx", "bytes")
  abort "The ranks did not train to the same bits:\n#{output}" unless status.success? && results.call("whole").tally.values == [2]
  puts "Two ranks trained to the same bits, with #{received} bytes received over the link."

  output, status = launch.call("cut", {"FAULT" => "cut"})
  waited = Time.now.to_f - File.read("#{folder}/cut/fault").to_f
  abort "Cutting the link did not end the job in time:\n#{output}" if status.success? || !output.include?("is cut off") || waited > TIMEOUT + 10
  puts format("With a timeout of %d s, the job ended %.1f s after the link was cut.", TIMEOUT, waited)

  run(*enter, *%w[ip link set far up])
  output, status = launch.call("cut")
  abort "The job did not resume to the same bits:\n#{output}" unless status.success? && output.include?("resuming") && results.call("cut") == results.call("whole")
  puts "With the link restored, it resumed to the same bits."
end
