# frozen_string_literal: true

require "set"

# `GC_MODE=stress` collects at every allocation while the extension is on the stack. `GC_MODE=compact` moves every
# object first, and compacts in each example before the first call of each native method. Use them with `--tag binding`.
module Collector
  NATIVE_CLASSES = [
    TensorStreamRs::Native.singleton_class,
    TensorStreamRs::Native::Graph,
    TensorStreamRs::Native::Variable,
    TensorStreamRs::Tensor
  ].freeze
  # Minor collections only. They free any new object that native code has lost, at a fraction of the cost.
  MINOR = 1

  def self.stressing(&example)
    # For each frame of the stack, whether it is the extension's or a C function that the extension called.
    native_frames = []
    trace = TracePoint.new(:c_call, :c_return, :call, :return) do |point|
      case point.event
      when :c_call
        native_frames.push(native_frames.last || NATIVE_CLASSES.include?(point.defined_class))
      when :call
        # The Ruby methods that the extension calls are spared, as building one error makes thousands of objects.
        native_frames.push(false)
      else
        native_frames.pop
      end
      GC.stress = native_frames.last ? MINOR : false
    end
    trace.enable(target_thread: Thread.current, &example)
  ensure
    GC.stress = false
  end

  def self.compacting(&example)
    room = (RUBY_VERSION < "3.2") ? :double_heap : :expand_heap
    # Each of these calls grows the heap, so there is only one.
    @verified ||= GC.verify_compaction_references(room => true, :toward => :empty)
    called = Set.new
    trace = TracePoint.new(:c_call) do |point|
      GC.compact if NATIVE_CLASSES.include?(point.defined_class) && called.add?(point.method_id)
    end
    trace.enable(target_thread: Thread.current, &example)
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
