# frozen_string_literal: true

require "open3"

desc "Run three TensorFlow 1 programs and their ports, and compare the medians of their scores (PYTHON needs tensorflow-cpu)"
task :porting, [:runs] => :compile do |_, arguments|
  run = lambda do |*command|
    start = Time.now
    output, errors, status = Open3.capture3(*command)
    status.success? ? [Float(output.split.last), Time.now - start] : abort(errors)
  end
  worse = {"deep_mnist" => -0.01, "gan" => -0.05, "word2vec" => 0.1}.select do |name, margin|
    commands = [[ENV.fetch("PYTHON", "python3"), "rakelib/porting/#{name}.py"], [RbConfig.ruby, "-Ilib", *Dir["{rakelib/porting,examples}/#{name}.rb"]]]
    theirs, ours = commands.map { |command| Array.new(Integer(arguments[:runs] || 3)) { run.call(*command) }.transpose.map { |all| all.sort[all.size / 2] } }
    puts format("%-10s  TensorFlow %.3f in %.0f s, the port %.3f in %.0f s", name, *theirs, *ours)
    (ours[0] - theirs[0]) / margin > 1
  end
  abort "Worse than TensorFlow: #{worse.keys.join(", ")}" if worse.any?
end
