# frozen_string_literal: true

module TensorStreamRs
  # Finds where in the user's code a node is being built, for error messages and profiles.
  # @api private
  module CallSite
    FRAMES_KEPT = 4
    # The stack is searched so many frames at a time, as reading all of it would be slow.
    SEARCH_STEP = 10

    host_file, _line = TensorStream.method(:__version__).source_location
    host_folder = File.dirname(File.realpath(host_file.to_s))
    own_folder = File.dirname(File.realpath(__FILE__), 3)
    standard_library = RbConfig::CONFIG.fetch("rubylibdir")
    # A frame whose path starts with one of these is not the user's.
    LIBRARY_PREFIXES = [
      File.join(host_folder, ""),
      File.join(own_folder, ""),
      File.join(standard_library, ""),
      "<internal:"
    ].freeze

    # @return [Array] the innermost frames of the user's code, as `[path, line, path, line, ...]`
    def self.capture
      inherited = BuildContext.current.call_site
      return inherited if inherited

      depth = 2
      while (frames = caller_locations(depth, SEARCH_STEP + FRAMES_KEPT))
        first_of_user = frames.index { |frame| !library?(frame.absolute_path || frame.path) }
        return paths_and_lines(frames.drop(first_of_user)) if first_of_user && first_of_user <= SEARCH_STEP

        depth += SEARCH_STEP
      end
      []
    end

    # Nodes built in the block count as built where `node` was, which also saves a search of the stack for each.
    def self.on_behalf_of(node, &)
      BuildContext.with(call_site: node.call_site, &)
    end

    def self.library?(path)
      path.nil? || path.start_with?(*LIBRARY_PREFIXES)
    end

    # Keeping the frames themselves would be slow: the garbage collector visits each in every collection.
    def self.paths_and_lines(frames)
      frames.take(FRAMES_KEPT).each_with_object([]) { |frame, kept| kept.push(frame.path, frame.lineno) }
    end
    private_class_method :library?, :paths_and_lines
  end
end
