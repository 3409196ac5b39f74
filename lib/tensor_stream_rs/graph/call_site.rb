# frozen_string_literal: true

module TensorStreamRs
  # Finds where in the user's code a node is being built.
  # @api private
  module CallSite
    KEPT = 4
    SEARCH_STEP = 10
    LIBRARIES = [
      File.join(File.dirname(File.realpath(TensorStream.method(:__version__).source_location.to_a.first.to_s)), ""),
      File.join(File.dirname(File.realpath(__FILE__), 3), ""),
      File.join(RbConfig::CONFIG.fetch("rubylibdir"), ""),
      "<internal:"
    ].freeze

    # The innermost frames of the user's code, as paths and line numbers in turn. The frames themselves are not
    # kept, because the garbage collector visits every one of them in every collection.
    def self.capture
      inherited = BuildContext.current.call_site
      return inherited if inherited

      depth = 2
      while (frames = caller_locations(depth, SEARCH_STEP + KEPT))
        offset = frames.index { |frame| !library?(frame.absolute_path || frame.path) }
        if offset && offset <= SEARCH_STEP
          return frames.drop(offset).take(KEPT).each_with_object([]) { |frame, kept| kept.push(frame.path, frame.lineno) }
        end

        depth += SEARCH_STEP
      end
      []
    end

    # Nodes built in the block count as built where `node` was, which also saves a search of the stack for each.
    def self.on_behalf_of(node, &) = BuildContext.with(call_site: node.call_site, &)

    def self.library?(path) = path.nil? || path.start_with?(*LIBRARIES)
  end
end
