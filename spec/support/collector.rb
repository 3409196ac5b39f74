# frozen_string_literal: true

# `GC_MODE=stress` collects at every allocation. `GC_MODE=compact` moves every object before each example, and
# again whenever Ruby and the extension call each other. Both are slow, so use them with `--tag binding`.
module Collector
  NATIVE = [TensorStreamRs::Native.singleton_class, TensorStreamRs::Native::Graph, TensorStreamRs::Native::Variable, TensorStreamRs::Tensor].freeze

  # Only while the extension is on the stack: the rest is pure Ruby, and would take hours.
  def self.stressing(&example)
    depth = 0
    trace = TracePoint.new(:c_call, :c_return) do |point|
      next unless NATIVE.include?(point.defined_class)

      depth += (point.event == :c_call) ? 1 : -1
      GC.stress = depth.positive?
    end
    trace.enable(target_thread: Thread.current, &example)
  ensure
    GC.stress = false
  end

  def self.compacting(&example)
    room = (RUBY_VERSION < "3.2") ? :double_heap : :expand_heap
    # Each of these calls grows the heap, so there is only one.
    @verified ||= GC.verify_compaction_references(room => true, :toward => :empty)
    TracePoint.new(:c_call) { |point| GC.compact if NATIVE.include?(point.defined_class) }.enable(target_thread: Thread.current, &example)
  end
end

RSpec.configure do |config|
  case ENV.fetch("GC_MODE", "")
  when "stress" then config.around { |example| Collector.stressing { example.run } }
  when "compact" then config.around { |example| Collector.compacting { example.run } }
  when "" then nil
  else abort "GC_MODE must be stress or compact"
  end
end
