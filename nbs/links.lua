-- Keep only links that work where the page is read.
function Link(link)
  local local_target = not link.target:match("^%a+:")
  -- nbdev's links to source code need the repository's address, which the Pages workflow supplies.
  if local_target and link.target:match("blob/main/") then
    return {}
  end
  -- nbdev links any name in backticks to a function of that name, but a plain word is more often a column or an option.
  local code = #link.content == 1 and link.content[1].t == "Code" and link.content[1].text
  if code and code:match("^%l+$") and link.target:match("#" .. code .. "$") and not link.target:match("^%.%./") then
    return link.content
  end
  -- The README is read in the repository, which has the notebooks but not the site.
  if local_target and not quarto.doc.is_format("html") then
    if link.target:match("%.html") then
      return link.content
    end
    link.target = link.target:gsub("^(.*%.ipynb)", "nbs/%1")
  end
  return link
end

-- Mark code that is short enough to keep on one line, for styles.css.
function Code(code)
  if #code.text <= 30 and quarto.doc.is_format("html") then
    code.classes:insert("unbroken")
  end
  return code
end
